import { bytesPerElement, type DType, fp16BitsToFp32, fp32BitsToBf16, fp32BitsToFp16 } from "./dtype.js";
import { TensorError } from "./error.js";

/** A dense, row-major, little-endian tensor. `data` may start at any byte offset. */
export interface Tensor {
  dtype: DType;
  shape: readonly number[];
  data: Uint8Array;
}

export function elementCount(shape: readonly number[]): number {
  // A zero settles it even where the other sizes multiply to Infinity.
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
  const width = bytesPerElement(tensor.dtype);
  const data = tensor.data.byteOffset % width === 0 ? tensor.data : new Uint8Array(tensor.data);
  const count = data.byteLength / width;
  if (tensor.dtype === "fp32") return new Float32Array(data.buffer, data.byteOffset, count);

  const halves = new Uint16Array(data.buffer, data.byteOffset, count);
  const bits = new Int32Array(count);
  if (tensor.dtype === "bf16") for (let i = 0; i < count; i++) bits[i] = halves[i] << 16;
  else for (let i = 0; i < count; i++) bits[i] = fp16BitsToFp32(halves[i]);
  return new Float32Array(bits.buffer);
}

/** Rounds `values` to `dtype` as PyTorch does. An fp32 tensor shares their memory. */
export function fromFloat32(
  values: Float32Array,
  dtype: DType,
  shape: readonly number[] = [values.length],
): Tensor {
  const data = dtype === "fp32" ? values : narrow(values, dtype);
  const tensor = { dtype, shape, data: new Uint8Array(data.buffer, data.byteOffset, data.byteLength) };
  checkTensor(tensor);
  return tensor;
}

function narrow(values: Float32Array, dtype: DType): Uint16Array {
  const bits = new Int32Array(values.buffer, values.byteOffset, values.length);
  const halves = new Uint16Array(bits.length);
  if (dtype === "bf16") for (let i = 0; i < bits.length; i++) halves[i] = fp32BitsToBf16(bits[i]);
  else for (let i = 0; i < bits.length; i++) halves[i] = fp32BitsToFp16(bits[i]);
  return halves;
}
