// Decides the formats of the weights and of the KV cache from the options and the checkpoint.
import type { KvDtype, ModelShape, WeightDtype } from "@llmkit/model";

export interface Formats {
  /** Undefined where the checkpoint's own weights are used. */
  weightDtype?: WeightDtype;
  kvDtype?: KvDtype;
}

export function formatsOf(
  shape: ModelShape,
  asked: { weightDtype?: WeightDtype | "fp4"; kvDtype?: KvDtype },
): Formats {
  const stored = storedDtype(shape);
  const fp4 = stored === "mxfp4" ? stored : "nvfp4";
  const wanted = asked.weightDtype === "fp4" ? fp4 : asked.weightDtype;
  // A checkpoint that already has the format knows best which of its matrices are left as they were.
  const weightDtype = wanted === stored ? undefined : wanted;
  // NVIDIA publishes the NVFP4 checkpoints, and calibrates nearly all of them for an FP8 cache, which engines then use.
  return { weightDtype, kvDtype: asked.kvDtype ?? (weightDtype === "nvfp4" ? "fp8" : undefined) };
}

/** The format of most of the checkpoint's weights, where it is one that `--weight-dtype` can name. */
export function storedDtype({ weights, isMoe, dtype, quantization }: ModelShape): WeightDtype | undefined {
  if (weights.source === "unknown") return undefined;
  const kind = isMoe ? weights.expertKind : weights.layerKind;
  if (kind === "plain") return dtype === "fp32" ? undefined : dtype;
  if (kind === "8-bit") return quantization?.method === "int8" ? "int8" : "fp8";
  if (kind === "weight-only") return quantization?.bits === 4 ? "int4" : undefined;
  return kind;
}
