import { bytesPerElement, type DType, unknownDtype } from "./dtype.js";
import { TensorError } from "./error.js";
import { bf16BitsToFp32, fp16BitsToFp32, fp32BitsToBf16, fp32BitsToFp16 } from "./float-bits.js";

/** A dense, row-major, little-endian tensor. `data` may start at any byte offset. */
export interface Tensor {
  dtype: DType;
  shape: readonly number[];
  data: Uint8Array;
}

export function elementCount(shape: readonly number[]): number {
  // A zero is looked for first, because the other sizes may multiply to Infinity, and Infinity times zero is NaN.
  return shape.includes(0) ? 0 : shape.reduce((count, size) => count * size, 1);
}

export function checkTensor({ dtype, shape, data }: Tensor): void {
  if (!shape.every((size) => Number.isSafeInteger(size) && size >= 0)) {
    throw new TensorError("invalid-argument", `shape [${shape.join(", ")}] is not a list of sizes`);
  }
  const needed = elementCount(shape) * bytesPerElement(dtype);
  if (needed !== data.byteLength) {
    const what = `a ${dtype} tensor of shape [${shape.join(", ")}]`;
    throw new TensorError("invalid-argument", `${what} takes ${needed} bytes, not ${data.byteLength}`);
  }
}

/** The values as fp32. For an aligned fp32 tensor this is a view of its data, not a copy. */
export function toFloat32(tensor: Tensor): Float32Array {
  checkTensor(tensor);
  const elementBytes = bytesPerElement(tensor.dtype);
  const isAligned = tensor.data.byteOffset % elementBytes === 0;
  const { buffer, byteOffset, byteLength } = isAligned ? tensor.data : new Uint8Array(tensor.data);
  const count = byteLength / elementBytes;
  switch (tensor.dtype) {
    case "fp32":
      return new Float32Array(buffer, byteOffset, count);
    case "bf16":
      return widenBf16(new Uint16Array(buffer, byteOffset, count));
    case "fp16":
      return widenFp16(new Uint16Array(buffer, byteOffset, count));
    default:
      return unknownDtype(tensor.dtype);
  }
}

/** Rounds `values` to `dtype` as PyTorch does. An fp32 tensor shares their memory. */
export function fromFloat32(
  values: Float32Array,
  dtype: DType,
  shape: readonly number[] = [values.length],
): Tensor {
  const { buffer, byteOffset, byteLength } = roundTo(dtype, values);
  const tensor = { dtype, shape, data: new Uint8Array(buffer, byteOffset, byteLength) };
  checkTensor(tensor);
  return tensor;
}

function roundTo(dtype: DType, values: Float32Array): ArrayBufferView {
  switch (dtype) {
    case "fp32":
      return values;
    case "bf16":
      return narrowToBf16(bitsOf(values));
    case "fp16":
      return narrowToFp16(bitsOf(values));
    default:
      return unknownDtype(dtype);
  }
}

function bitsOf(values: Float32Array): Int32Array {
  return new Int32Array(values.buffer, values.byteOffset, values.length);
}

// Each conversion has a loop of its own. V8 would not inline it into a shared loop that took it as an argument.

function widenBf16(halves: Uint16Array): Float32Array {
  const count = halves.length;
  const bits = new Int32Array(count);
  for (let i = 0; i < count; i++) bits[i] = bf16BitsToFp32(halves[i]);
  return new Float32Array(bits.buffer);
}

function narrowToBf16(bits: Int32Array): Uint16Array {
  const halves = new Uint16Array(bits.length);
  for (let i = 0; i < bits.length; i++) halves[i] = fp32BitsToBf16(bits[i]);
  return halves;
}

function widenFp16(halves: Uint16Array): Float32Array {
  const count = halves.length;
  const bits = new Int32Array(count);
  for (let i = 0; i < count; i++) bits[i] = fp16BitsToFp32(halves[i]);
  return new Float32Array(bits.buffer);
}

function narrowToFp16(bits: Int32Array): Uint16Array {
  const halves = new Uint16Array(bits.length);
  for (let i = 0; i < bits.length; i++) halves[i] = fp32BitsToFp16(bits[i]);
  return halves;
}
