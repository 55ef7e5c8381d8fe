// Learns which experts another program's v2 workers hold. Expert Kit's controller places them as it likes, and a worker
// tells only by refusing a request, with the ids that it lacks.
import { isMessage } from "@bufbuild/protobuf";
import { ExpertError, type MoeModel } from "@llmkit/expert-compute";
import { ComputeErrorCode, ComputeErrorSchema } from "@llmkit/proto";
import { fromFloat32 } from "@llmkit/tensor";
import type { ExpertClient } from "../../client/client.js";

/** A worker limits the tokens of a request, so a probe stays far below any usual limit. */
const MAX_PROBE_TOKENS = 8;

export interface Probe {
  model: MoeModel;
  layer: number;
  signal?: AbortSignal;
}

/** Those of `experts` that the worker holds. If it fails otherwise it counts as holding all, so that the run shows why. */
export async function probeHeldExperts(
  client: ExpertClient,
  experts: readonly number[],
  probe: Probe,
): Promise<readonly number[]> {
  const held: number[] = [];
  const groupSize = MAX_PROBE_TOKENS * probe.model.topK;
  for (let first = 0; first < experts.length; first += groupSize) {
    let candidates = experts.slice(first, first + groupSize);
    // A worker may name only some of the experts that it lacks, so the rest are asked for until it answers.
    while (candidates.length > 0) {
      const lacking = await findLacking(client, candidates, probe);
      if (!lacking) return experts;
      if (lacking.length === 0) break;
      candidates = candidates.filter((expert) => !lacking.includes(expert));
    }
    held.push(...candidates);
  }
  return held;
}

async function findLacking(
  client: ExpertClient,
  experts: number[],
  { model, layer, signal }: Probe,
): Promise<number[] | undefined> {
  const { topK, hiddenSize, dtype } = model;
  const tokens = Math.ceil(experts.length / topK);
  const input = fromFloat32(new Float32Array(tokens * hiddenSize), dtype, [tokens, hiddenSize]);
  const ids = new Int32Array(tokens * topK).fill(-1);
  ids.set(experts);
  const weights = new Float32Array(ids.length).fill(1 / topK, 0, experts.length);
  try {
    await client.execute(input, { topK, ids, weights }, { layer, warmup: true, signal });
    return [];
  } catch (error) {
    if (!(error instanceof ExpertError) || error.code !== "request-failed") throw error;
    const refusal = error.cause;
    if (!isMessage(refusal, ComputeErrorSchema)) return undefined;
    if (refusal.code !== ComputeErrorCode.COMPUTE_ERROR_EXPERT_NOT_READY) return undefined;
    const lacking = experts.filter((expert) => refusal.unavailableExpertIds.includes(expert));
    return lacking.length > 0 ? lacking : undefined;
  }
}
