// The bytes of a model's weights: as its checkpoint stores them, or as they would be in another format.

import { showValue } from "./config-keys.js";
import { DTYPE_BYTES } from "./dtype.js";
import { ModelError } from "./error.js";
import { type WeightDtype, weightDtypes } from "./option-table.js";
import type { MatrixKind, ModelShape, WeightSizes } from "./shape.js";

/** The bytes over all ranks. */
export interface WeightBytes {
  routedExperts: number;
  other: number;
}

/** `bytesPerWeight` includes a weight's share of its group's scale and zero point. */
const WEIGHT_FORMATS: Record<WeightDtype, { bits: number; bytesPerWeight: number; kind: MatrixKind }> = {
  bf16: { bits: 16, bytesPerWeight: 2, kind: "plain" },
  fp16: { bits: 16, bytesPerWeight: 2, kind: "plain" },
  fp8: { bits: 8, bytesPerWeight: 1, kind: "8-bit" },
  int8: { bits: 8, bytesPerWeight: 1, kind: "8-bit" },
  // As GPTQ and AWQ store it: an fp16 scale and a 4-bit zero point for 128 weights.
  int4: { bits: 4, bytesPerWeight: 0.5 + 2.5 / 128, kind: "weight-only" },
  // A one-byte scale for 32 weights.
  mxfp4: { bits: 4, bytesPerWeight: 0.5 + 1 / 32, kind: "mxfp4" },
  // A one-byte scale for 16 weights.
  nvfp4: { bits: 4, bytesPerWeight: 0.5 + 1 / 16, kind: "nvfp4" },
};

/** The same model with its weights in another format. */
export function withWeightDtype(shape: ModelShape, dtype: WeightDtype): ModelShape {
  if (!weightDtypes.includes(dtype)) {
    throw new ModelError(
      "invalid-argument",
      `the weights' dtype must be one of ${weightDtypes.join(", ")}, got ${showValue(dtype)}`,
    );
  }
  const { bits, bytesPerWeight, kind } = WEIGHT_FORMATS[dtype];
  const isUnquantised = dtype === "bf16" || dtype === "fp16";
  const modelDtypeBytes = isUnquantised ? bytesPerWeight : DTYPE_BYTES[shape.dtype];
  // MoE checkpoints in the 4-bit floating-point formats usually leave all but their routed experts as they were.
  const keepsLayers = shape.isMoe && (dtype === "mxfp4" || dtype === "nvfp4");
  const weights: WeightSizes = {
    source: "config",
    routedExpertBytes: shape.routedExpertParams * bytesPerWeight,
    layerBytes: shape.layerParams * (keepsLayers ? modelDtypeBytes : bytesPerWeight),
    embeddingBytes: shape.embeddingParams * modelDtypeBytes,
    outputBytes: shape.outputParams * modelDtypeBytes,
    towerBytes: shape.weights.source === "unknown" ? 0 : shape.weights.towerBytes,
    expertKind: kind,
    layerKind: keepsLayers ? "plain" : kind,
  };
  if (isUnquantised) return { ...shape, dtype, quantization: null, weights };
  const quantization = { method: dtype, bits, bytesPerWeight, groupSize: null, blockSize: null };
  return { ...shape, quantization, weights };
}

/** Every use of a weight size passes through here, so that none takes an unknown format for an unquantised one. */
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
