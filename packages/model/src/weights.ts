import { BYTES } from "./dtype.js";
import type { ModelShape } from "./shape.js";

/** Over all ranks. */
export interface WeightBytes {
  routedExperts: number;
  other: number;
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
