// Reads rows of a checkpoint's tensor, which may be a stack of matrices, in FP8, or transposed.
import { bytesPerElement, dtypeOfStored, fromFloat32, type Tensor, toFloat32 } from "@llmkit/tensor";
import { ExpertError } from "../error.js";
import { SCALE_ENDING } from "./naming.js";
import { badCheckpoint, type FileTensor, type Shards } from "./shards.js";

/** Gives as many rows as `into` has room for, from one matrix of the stack. The tensor may use `into`'s memory. */
export type ReadRows = (matrix: number, firstRow: number, into: Float32Array) => Promise<Tensor>;

const E4M3 = new Float32Array(256).map((_, bits) => {
  const [exponent, fraction] = [(bits >> 3) & 15, (bits & 7) / 8];
  const size = exponent === 0 ? fraction * 2 ** -6 : (1 + fraction) * 2 ** (exponent - 7);
  return (bits & 0x7f) === 0x7f ? Number.NaN : bits & 0x80 ? -size : size;
});

export async function rowReader(
  tensor: FileTensor,
  shards: Shards,
  block?: [number, number],
): Promise<ReadRows> {
  const [rows, columns] = tensor.shape.slice(-2);
  const dtype = dtypeOfStored(tensor.dtype);
  const scaleName = tensor.name + SCALE_ENDING;
  if (dtype && !shards.has(scaleName)) {
    return async (matrix, firstRow, into) => {
      const data = new Uint8Array(into.buffer, into.byteOffset, into.length * bytesPerElement(dtype));
      await tensor.read((matrix * rows + firstRow) * columns * bytesPerElement(dtype), data);
      return { dtype, shape: [into.length], data };
    };
  }
  if (tensor.dtype !== "F8_E4M3" || !block) {
    const kind = dtype
      ? `${tensor.dtype} with scales`
      : block || tensor.dtype !== "F8_E4M3"
        ? tensor.dtype
        : "FP8 without a weight_block_size in the config";
    throw unsupported(`${tensor.name} is ${kind}; only F32, BF16, F16 and block-scaled F8_E4M3 are computed`);
  }
  return fp8Reader(tensor, await shards.find(scaleName), block);
}

function fp8Reader(tensor: FileTensor, scales: FileTensor, [high, wide]: [number, number]): ReadRows {
  const [rows, columns] = tensor.shape.slice(-2);
  const [down, across] = [Math.ceil(rows / high), Math.ceil(columns / wide)];
  requireShape(scales, [...tensor.shape.slice(0, -2), down, across], `blocks of ${high} x ${wide} need`);
  const scaleType = dtypeOfStored(scales.dtype);
  if (!scaleType && scales.dtype !== "F8_E8M0")
    throw unsupported(`${scales.name} is ${scales.dtype}, which is no known scale`);
  const width = scaleType ? bytesPerElement(scaleType) : 1;

  return async (matrix, firstRow, into) => {
    const [top, bottom] = [Math.floor(firstRow / high), Math.ceil((firstRow + into.length / columns) / high)];
    const data = new Uint8Array((bottom - top) * across * width);
    // In the last quarter of `into`, which widening reaches only once it has read it.
    const bytes = new Uint8Array(into.buffer, into.byteOffset + 3 * into.length, into.length);
    await scales.read((matrix * down + top) * across * width, data);
    await tensor.read((matrix * rows + firstRow) * columns, bytes);
    const factors = scaleType
      ? toFloat32({ dtype: scaleType, shape: [data.length / width], data })
      : Float32Array.from(data, (exponent) => 2 ** (exponent - 127));
    for (let row = 0, at = 0; at < into.length; row++) {
      const first = (Math.floor((firstRow + row) / high) - top) * across;
      for (let part = 0; part < across; part++) {
        const [factor, end] = [factors[first + part], at + Math.min(wide, columns - part * wide)];
        for (; at < end; at++) into[at] = E4M3[bytes[at]] * factor;
      }
    }
    return fromFloat32(into, "fp32");
  };
}

/** Reads columns as rows. That takes a whole matrix, which `slab` keeps for the next piece. */
export function transposed(
  tensor: FileTensor,
  read: ReadRows,
  slab: { key?: string; values: Float32Array },
): ReadRows {
  const [rows, columns] = tensor.shape.slice(-2);
  return async (matrix, firstRow, into) => {
    const key = `${tensor.name} ${matrix}`;
    if (slab.key !== key) {
      slab.key = undefined;
      if (slab.values.length < rows * columns) slab.values = new Float32Array(rows * columns);
      for (let row = 0, step = Math.ceil(2 ** 17 / columns); row < rows; row += step) {
        const piece = slab.values.subarray(row * columns, Math.min(rows, row + step) * columns);
        piece.set(toFloat32(await read(matrix, row, piece)));
      }
      slab.key = key;
    }
    const [{ values }, count] = [slab, into.length / rows];
    for (let row = 0; row < rows; row++) {
      for (let at = 0; at < count; at++) into[at * rows + row] = values[row * columns + firstRow + at];
    }
    return fromFloat32(into, "fp32");
  };
}

export function requireShape({ name, shape }: FileTensor, wanted: readonly number[], why: string): void {
  if (shape.join() !== wanted.join())
    throw badCheckpoint(`${name} has shape [${shape.join(", ")}], but ${why} [${wanted.join(", ")}]`);
}

function unsupported(problem: string): ExpertError {
  return new ExpertError("unsupported-model", problem, { option: "weights" });
}
