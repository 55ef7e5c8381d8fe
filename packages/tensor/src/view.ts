import { bytesPerElement, type DType } from "./dtype.js";
import { TensorError } from "./error.js";
import { elementCount, type Tensor } from "./tensor.js";

/** A window on a storage. The offset and the strides count elements. */
export interface View {
  dtype: DType;
  shape: readonly number[];
  strides: readonly number[];
  offset: number;
}

/** The view's elements in row-major order. Copies only when they do not already lie that way. */
export function materialize(view: View, storage: Uint8Array, maxBytes: number): Tensor {
  const { dtype, shape, strides, offset } = view;
  const width = bytesPerElement(dtype);
  const count = elementCount(shape);
  if (count === 0) return { dtype, shape, data: new Uint8Array(0) };

  const last = shape.reduce((index, size, axis) => index + (size - 1) * strides[axis], offset);
  if ((last + 1) * width > storage.byteLength) {
    const size = storage.byteLength / width;
    throw new TensorError("malformed", `the tensor reaches element ${last} of a storage that holds ${size}`);
  }
  // Zero strides let a few bytes describe an enormous tensor.
  if (count * width > maxBytes) {
    const what = `a ${dtype} tensor of shape [${shape.join(", ")}]`;
    throw new TensorError("too-large", `${what} takes ${count * width} bytes; the limit is ${maxBytes}`);
  }

  const axes = shape
    .map((size, axis) => ({ size, step: strides[axis] * width }))
    .filter(({ size }) => size > 1);
  let run = width;
  while (axes.at(-1)?.step === run) run *= (axes.pop() as Axis).size;
  const start = offset * width;
  const data = axes.length === 0 ? storage.subarray(start, start + run) : gather(storage, start, axes, run);
  return { dtype, shape, data };
}

interface Axis {
  size: number;
  step: number;
}

/** Copies `run` bytes from each position that the axes span. */
function gather(storage: Uint8Array, start: number, axes: readonly Axis[], run: number): Uint8Array {
  const data = new Uint8Array(axes.reduce((bytes, { size }) => bytes * size, run));
  let to = 0;
  const walk = (depth: number, from: number): void => {
    const { size, step } = axes[depth];
    const innermost = depth === axes.length - 1;
    for (let i = 0, at = from; i < size; i++, at += step) {
      if (!innermost) walk(depth + 1, at);
      else if (run < 64) for (let byte = 0; byte < run; byte++) data[to++] = storage[at + byte];
      else {
        data.set(storage.subarray(at, at + run), to);
        to += run;
      }
    }
  };
  walk(0, start);
  return data;
}
