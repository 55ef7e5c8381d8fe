import { BYTES } from "./dtype.js";
import { ModelError } from "./error.js";
import { show } from "./keys.js";
import type { ModelShape, WeightSizes } from "./shape.js";

/** Over all ranks. */
export interface WeightBytes {
  routedExperts: number;
  other: number;
}

export const weightDtypes = ["bf16", "fp16", "fp8", "int8", "int4", "mxfp4", "nvfp4"] as const;
export type WeightDtype = (typeof weightDtypes)[number];

/** Bits, and bytes with the scales. */
const formats: Record<WeightDtype, [number, number]> = {
  bf16: [16, 2],
  fp16: [16, 2],
  fp8: [8, 1],
  int8: [8, 1],
  int4: [4, 0.5 + 2.5 / 128],
  mxfp4: [4, 0.5 + 1 / 32],
  nvfp4: [4, 0.5 + 1 / 16],
};

/** The same model with its weights in another format. */
export function withWeightDtype(shape: ModelShape, dtype: WeightDtype): ModelShape {
  if (!weightDtypes.includes(dtype))
    throw new ModelError(
      "invalid-argument",
      `the weights' dtype must be one of ${weightDtypes.join(", ")}, got ${show(dtype)}`,
    );
  const [bits, bytesPerWeight] = formats[dtype];
  const isPlain = dtype === "bf16" || dtype === "fp16";
  const plainBytes = isPlain ? bytesPerWeight : BYTES[shape.dtype];
  // MoE checkpoints in the 4-bit floating-point formats usually leave all but their routed experts as they were.
  const keepsLayers = shape.isMoe && (dtype === "mxfp4" || dtype === "nvfp4");
  const weights: WeightSizes = {
    source: "config",
    routedExpertBytes: shape.routedExpertParams * bytesPerWeight,
    layerBytes: shape.layerParams * (keepsLayers ? plainBytes : bytesPerWeight),
    embeddingBytes: shape.embeddingParams * plainBytes,
    outputBytes: shape.outputParams * plainBytes,
    towerBytes: shape.weights.source === "unknown" ? 0 : shape.weights.towerBytes,
    hasEightBitExperts: bits === 8,
    hasEightBitLayers: bits === 8,
  };
  if (isPlain) return { ...shape, dtype, quantization: null, weights };
  const quantization = { method: dtype, bits, bytesPerWeight, groupSize: null, blockSize: null };
  return { ...shape, quantization, weights };
}

/** Every use of a weight size passes through here, so that none takes an unknown format for a plain one. */
export function weightSizes({ weights }: ModelShape): WeightSizes {
  if (weights.source !== "unknown") return weights;
  throw new ModelError(
    "unsupported-quantization",
    `cannot size the weights: ${weights.reason}; name a folder that holds the whole checkpoint as safetensors`,
  );
}

/** The weights that a server loads, as the checkpoint stores them. */
export function weightBytes(shape: ModelShape): WeightBytes {
  const { routedExpertBytes, layerBytes, embeddingBytes, outputBytes, towerBytes } = weightSizes(shape);
  return { routedExperts: routedExpertBytes, other: layerBytes + embeddingBytes + outputBytes + towerBytes };
}
