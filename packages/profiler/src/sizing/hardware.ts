// What a pool's replicas run on, and whether the two sweeps describe the same replica.
import { type ProfileMetadata, shortName } from "../profile/tables.js";

/** A server's KV capacity moves a little between starts. More than this means other memory, or other weights. */
const MAX_CAPACITY_RATIO = 1.1;

/** One replica of a pool, as its profile describes it. */
export interface ProfiledReplica {
  gpus: number;
  /** Absent for a profile of Dynamo's own. */
  metadata?: ProfileMetadata;
}

/** Such as `2 × h200, fp8 weights, vllm 0.12.0`. */
export function describeHardware({ gpus, metadata }: ProfiledReplica): string {
  const { gpu, weights, kvDtype, engine, url } = metadata?.hardware ?? {};
  const parts = [
    `${gpus} × ${gpu ?? "unnamed GPU"}`,
    weights && `${weights} weights`,
    kvDtype && `${kvDtype} KV cache`,
    engine,
    url && `at ${url}`,
  ];
  return parts.filter(Boolean).join(", ");
}

/** Why the two sweeps cannot be taken as one replica that does both. Empty if they can. */
export function differences(prefill: ProfiledReplica, decode: ProfiledReplica): string[] {
  const gpuCount = differing("GPU count", prefill.gpus, decode.gpus);
  if (!prefill.metadata && !decode.metadata) return gpuCount;
  if (!prefill.metadata || !decode.metadata) return [...gpuCount, "only one of them says what it ran on"];
  return [...gpuCount, ...statedDifferences(prefill.metadata, decode.metadata)];
}

function statedDifferences(prefill: ProfileMetadata, decode: ProfileMetadata): string[] {
  const ofPrefill = prefill.hardware ?? {};
  const ofDecode = decode.hardware ?? {};
  const capacityRatio = Number(ofPrefill.kvTokens) / Number(ofDecode.kvTokens);
  const capacityDiffers = Math.max(capacityRatio, 1 / capacityRatio) > MAX_CAPACITY_RATIO;
  const stated = [
    ...differing("model", prefill.model && shortName(prefill.model), decode.model && shortName(decode.model)),
    ...differing("method", prefill.method, decode.method),
    ...differing("attention DP size", prefill.attentionDpSize, decode.attentionDpSize),
    ...differing("GPU", ofPrefill.gpu, ofDecode.gpu),
    ...differing("weight format", ofPrefill.weights, ofDecode.weights),
    ...differing("KV dtype", ofPrefill.kvDtype, ofDecode.kvDtype),
    ...differing("engine", ofPrefill.engine, ofDecode.engine),
    ...differing("parallelism", ofPrefill.parallelism, ofDecode.parallelism),
    ...(capacityDiffers ? differing("KV capacity", ofPrefill.kvTokens, ofDecode.kvTokens) : []),
  ];
  if (stated.length > 0 || prefill.id === decode.id) return stated;

  // The set-ups differ in some way, so the profiles must show that the hardware is not what differs.
  if (prefill.isEarlierFormat || decode.isEarlierFormat) {
    return ["their set-ups differ, and an earlier llmkit did not record how"];
  }
  const isSameGpu =
    (ofPrefill.gpu !== undefined && ofDecode.gpu !== undefined) || ofPrefill.url === ofDecode.url;
  return isSameGpu ? [] : ["they are of two servers, and the sweeps did not both name the GPU"];
}

/** What one side does not state is no difference. */
function differing(what: string, prefill?: string | number, decode?: string | number): string[] {
  const differs = prefill !== undefined && decode !== undefined && prefill !== decode;
  return differs ? [`the ${what} is ${prefill} for prefill and ${decode} for decode`] : [];
}
