// Loads the model and finds the GPUs, and turns what goes wrong there into errors that name the option to change.
import { formatBytes } from "@llmkit/core";
import {
  findGpuSheet,
  type GpuSheet,
  gpuSheets,
  kvBytesFor,
  loadModel,
  ModelError,
  type ModelShape,
  type Placement,
} from "@llmkit/model";
import type { ReplicaLayout, Warning } from "@llmkit/results";
import { SizingError } from "./error.js";
import { storedDtype } from "./formats.js";
import type { EngineReplica } from "./replica.js";

export function openModel(settings: {
  model: string;
  revision?: string;
  signal?: AbortSignal;
}): Promise<ModelShape> {
  return loadModel(settings.model, settings).catch((cause) => {
    if (!(cause instanceof ModelError)) throw cause;
    const code = cause.kind === "usage" ? "bad-model" : "unavailable";
    throw new SizingError(code, cause.message, { option: "model", cause });
  });
}

export function gpuNamed(name: string, option: string): GpuSheet {
  const sheet = findGpuSheet(name);
  if (sheet) return sheet;
  const known = gpuSheets.map((each) => each.name).join(", ");
  throw SizingError.blameOption(option, `unknown GPU ${JSON.stringify(name)}; name one of ${known}`);
}

/** The error for a model that `placeModel` refuses. */
export function placementError(cause: unknown): unknown {
  if (!(cause instanceof ModelError)) return cause;
  if (cause.code === "unsupported-quantization") {
    return new SizingError("bad-model", `${cause.message}, or give the weights' dtype`, {
      option: "model",
      cause,
    });
  }
  const options: Record<string, string> = {
    attentionDp: "attentionDpSize",
    expertParallel: "expertParallelSize",
    tensorParallel: "numGpus",
  };
  return SizingError.blameOption(options[cause.option ?? ""] ?? "kvDtype", cause.message);
}

/** Says what the GPUs lack in order to hold the weights and one request. Undefined if they hold both. */
export function describeShortfall(
  { memory, cache, gpu, gpus }: Placement,
  tokens: number,
): string | undefined {
  const requestBytes = kvBytesFor(cache, Math.ceil(tokens));
  if (requestBytes <= memory.kvBytes) return undefined;
  const weightBytes = memory.expertBytes + memory.otherWeightBytes;
  return (
    `on ${gpus} × ${gpu.name}, each GPU lacks ${formatBytes(requestBytes - memory.kvBytes)}: ` +
    `the weights take ${formatBytes(weightBytes)} and a request of ${Math.ceil(tokens)} tokens ` +
    `${formatBytes(requestBytes)}, of ${formatBytes(gpu.memoryBytes - memory.reservedBytes)} that an engine can fill`
  );
}

/** `longestRequest` is in tokens. */
export function modelWarnings(
  { knownFamily, warning, maxContext }: ModelShape,
  longestRequest = 0,
): Warning[] {
  const warnings: Warning[] = [];
  if (!knownFamily) {
    const message = "the model's family is not known, so its keys were read in their usual sense";
    warnings.push({ code: "unknown-family", severity: "note", message });
  }
  if (maxContext && longestRequest > maxContext) {
    const message = `a request of ${longestRequest} tokens is longer than the ${maxContext} that the model's config states, so an engine may refuse it`;
    warnings.push({ code: "beyond-context", severity: "inconclusive", message });
  }
  if (warning) warnings.push(warning);
  return warnings;
}

/** Such as `TP 4` or `DP 8 EP 8`. */
export function describeSplit({ gpus, tensorParallel, attentionDp, expertParallel }: Placement): string {
  const sizes = [
    (tensorParallel > 1 || gpus === 1) && `TP ${tensorParallel}`,
    attentionDp > 1 && `DP ${attentionDp}`,
    expertParallel > 1 && `EP ${expertParallel}`,
  ];
  return sizes.filter(Boolean).join(" ");
}

export function layoutOf({ placement, engine }: EngineReplica): ReplicaLayout {
  const { gpu, gpus, tensorParallel, attentionDp, expertParallel, shape, cache } = placement;
  const weights = storedDtype(shape) ?? shape.quantization?.method ?? shape.dtype;
  return {
    gpu: gpu.name,
    gpus,
    tensorParallel,
    attentionDp,
    expertParallel,
    weights,
    kvDtype: cache.dtype,
    engine: engine.name,
    description: `${gpus} × ${gpu.name} (${describeSplit(placement)}), ${weights} weights, ${cache.dtype} KV cache, ${engine.name}`,
  };
}
