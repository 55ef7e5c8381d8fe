import { BYTES } from "./dtype.js";
import { ModelError } from "./error.js";
import { show } from "./keys.js";
import type { ModelShape } from "./shape.js";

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
  if (dtype === "bf16" || dtype === "fp16") return { ...shape, dtype, quantization: null };
  const [bits, bytesPerWeight] = formats[dtype];
  const method = dtype === "int4" ? "gptq" : dtype;
  return { ...shape, quantization: { method, bits, bytesPerWeight, groupSize: null, blockSize: null } };
}

/** The weights as the checkpoint stores them. */
export function weightBytes(shape: ModelShape): WeightBytes {
  const { quantization, dtype, embeddingParams, outputParams, layerParams } = shape;
  const plain = BYTES[dtype];
  const quantised = quantization?.bytesPerWeight ?? plain;
  // MoE checkpoints in the other 4-bit formats leave all but their routed experts as they were.
  const isAllQuantised =
    !shape.isMoe || quantization?.bits === 8 || /awq|gptq|bitsandbytes/.test(quantization?.method ?? "");
  return {
    routedExperts: shape.routedExpertParams * quantised,
    other: (embeddingParams + outputParams) * plain + layerParams * (isAllQuantised ? quantised : plain),
  };
}
