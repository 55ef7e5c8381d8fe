// Turns a strided view of a storage, as PyTorch saves one, into a dense tensor.
import { bytesPerElement, type DType } from "./dtype.js";
import { malformed, TensorError } from "./error.js";
import { elementCount, type Tensor } from "./tensor.js";

/** A window on a storage. The offset and the strides count elements. */
export interface View {
  dtype: DType;
  shape: readonly number[];
  strides: readonly number[];
  offset: number;
}

interface Axis {
  size: number;
  strideBytes: number;
}

/** A shorter run is copied byte by byte, which is faster than making a subarray of it. */
const MIN_BULK_COPY_BYTES = 64;

/** The view's elements in row-major order. They are copied only if they do not already lie that way. */
export function materialize(view: View, storage: Uint8Array, maxBytes: number): Tensor {
  const { dtype, shape, strides, offset } = view;
  const elementBytes = bytesPerElement(dtype);
  const totalBytes = elementCount(shape) * elementBytes;
  if (totalBytes === 0) return { dtype, shape, data: new Uint8Array(0) };

  const lastIndex = shape.reduce((index, size, axis) => index + (size - 1) * strides[axis], offset);
  if ((lastIndex + 1) * elementBytes > storage.byteLength) {
    const size = storage.byteLength / elementBytes;
    throw malformed(`the tensor reaches element ${lastIndex} of a storage that holds ${size}`);
  }
  // Zero strides let a few bytes describe an enormous tensor.
  if (totalBytes > maxBytes) {
    const what = `a ${dtype} tensor of shape [${shape.join(", ")}]`;
    throw new TensorError("too-large", `${what} takes ${totalBytes} bytes; the limit is ${maxBytes}`);
  }

  const axes = shape
    .map((size, axis) => ({ size, strideBytes: strides[axis] * elementBytes }))
    .filter(({ size }) => size > 1);
  // The innermost axes that are contiguous merge into one run of bytes.
  let runBytes = elementBytes;
  while (axes.at(-1)?.strideBytes === runBytes) {
    const innermost = axes.pop() as Axis;
    runBytes *= innermost.size;
  }

  const start = offset * elementBytes;
  if (axes.length === 0) return { dtype, shape, data: storage.subarray(start, start + runBytes) };
  const data = new Uint8Array(totalBytes);
  gather(storage, start, axes, runBytes, data);
  return { dtype, shape, data };
}

/** Fills `data` with `runBytes` from each position that the axes span. */
function gather(
  storage: Uint8Array,
  start: number,
  axes: readonly Axis[],
  runBytes: number,
  data: Uint8Array,
): void {
  const copiesBytewise = runBytes < MIN_BULK_COPY_BYTES;
  let written = 0;

  function walk(axis: number, axisStart: number): void {
    const { size, strideBytes } = axes[axis];
    const isInnermost = axis === axes.length - 1;
    for (let i = 0; i < size; i++) {
      const from = axisStart + i * strideBytes;
      if (!isInnermost) {
        walk(axis + 1, from);
      } else if (copiesBytewise) {
        for (let byte = 0; byte < runBytes; byte++) data[written++] = storage[from + byte];
      } else {
        data.set(storage.subarray(from, from + runBytes), written);
        written += runBytes;
      }
    }
  }

  walk(0, start);
}
