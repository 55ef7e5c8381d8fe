// Turns values into the bytes of a weight format, and back.
import { fromFloat32, type Tensor, toFloat32 } from "@llmkit/tensor";
import { unknownFormat, type WeightFormat } from "./weight-format.js";

export function bytesPerWeight(format: WeightFormat): number {
  switch (format) {
    case "fp32":
      return 4;
    case "bf16":
    case "fp16":
      return 2;
    default:
      return unknownFormat(format);
  }
}

/** Rounds values of any dtype to the format. The bytes may share the tensor's memory. */
export function encodeWeights(values: Tensor, format: WeightFormat): Uint8Array {
  switch (format) {
    case "fp32":
    case "bf16":
    case "fp16":
      return values.dtype === format ? values.data : fromFloat32(toFloat32(values), format).data;
    default:
      return unknownFormat(format);
  }
}

/** The exact values that the bytes stand for. They may share the bytes' memory. */
export function decodeWeights(bytes: Uint8Array, format: WeightFormat): Float32Array {
  switch (format) {
    case "fp32":
    case "bf16":
    case "fp16":
      return toFloat32({ dtype: format, shape: [bytes.length / bytesPerWeight(format)], data: bytes });
    default:
      return unknownFormat(format);
  }
}
