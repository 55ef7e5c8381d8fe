// For backends that compute in fp32 on one contiguous batch.
import { elementCount, fromFloat32, type Tensor, toFloat32 } from "@llmkit/tensor";

export function joinInputs(inputs: readonly Tensor[]): Float32Array {
  const joined = new Float32Array(inputs.reduce((count, input) => count + elementCount(input.shape), 0));
  let at = 0;
  for (const input of inputs) {
    joined.set(toFloat32(input), at);
    at += elementCount(input.shape);
  }
  return joined;
}

export function splitOutputs(joined: Float32Array, inputs: readonly Tensor[]): Tensor[] {
  let at = 0;
  return inputs.map(({ dtype, shape }) => {
    const start = at;
    at += elementCount(shape);
    return fromFloat32(joined.subarray(start, at), dtype, shape);
  });
}
