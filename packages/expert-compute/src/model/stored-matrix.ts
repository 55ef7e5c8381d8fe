// Reads rows of a checkpoint's tensor. The tensor is one matrix, or a stack of them with one for each expert.
import { bytesPerElement, type DType, dtypeOfStored, fromFloat32, toFloat32 } from "@llmkit/tensor";
import { PIECE_WEIGHTS } from "../weights.js";
import { unsupportedCheckpoint } from "./checkpoint-errors.js";
import { fp8Reader } from "./fp8.js";
import { SCALE_SUFFIX } from "./naming.js";
import type { FileTensor, Shards } from "./shards.js";
import type { Fp8Block, RowReader } from "./types.js";

/** Chooses the reader for the way that the tensor is stored, and refuses any way that has none. */
export async function rowReader(tensor: FileTensor, shards: Shards, fp8Block?: Fp8Block): Promise<RowReader> {
  const scalesName = tensor.name + SCALE_SUFFIX;
  const dtype = dtypeOfStored(tensor.dtype);
  if (dtype) {
    if (shards.has(scalesName)) throw unsupportedTensor(tensor, `${tensor.dtype} with scales`);
    return plainReader(tensor, dtype);
  }
  if (tensor.dtype === "F8_E4M3") {
    if (!fp8Block) throw unsupportedTensor(tensor, "FP8 without a weight_block_size in the config");
    return fp8Reader(tensor, await shards.find(scalesName), fp8Block);
  }
  throw unsupportedTensor(tensor, tensor.dtype);
}

function unsupportedTensor({ name }: FileTensor, kind: string): Error {
  return unsupportedCheckpoint(
    `${name} is ${kind}; only F32, BF16, F16 and block-scaled F8_E4M3 are computed`,
  );
}

function plainReader(tensor: FileTensor, dtype: DType): RowReader {
  const [rows, columns] = tensor.shape.slice(-2);
  const elementBytes = bytesPerElement(dtype);
  return async (stackIndex, firstRow, into) => {
    const data = new Uint8Array(into.buffer, into.byteOffset, into.length * elementBytes);
    await tensor.read((stackIndex * rows + firstRow) * columns * elementBytes, data);
    return { dtype, shape: [into.length], data };
  };
}

/** The whole matrix that was last read for transposing. A checkpoint's readers share one, to bound the memory. */
export interface MatrixCache {
  /** Says which matrix `values` holds. */
  key?: string;
  values: Float32Array;
}

/** Reads the stored matrix's columns as rows. That needs the whole matrix, which `cache` keeps for the next piece. */
export function transposedReader(tensor: FileTensor, readStored: RowReader, cache: MatrixCache): RowReader {
  const [storedRows, storedColumns] = tensor.shape.slice(-2);

  async function readWhole(stackIndex: number): Promise<Float32Array> {
    const key = `${tensor.name} ${stackIndex}`;
    if (cache.key === key) return cache.values;
    // A read that fails must not leave the old key on half-new values.
    cache.key = undefined;
    if (cache.values.length < storedRows * storedColumns) {
      cache.values = new Float32Array(storedRows * storedColumns);
    }
    const pieceRows = Math.ceil(PIECE_WEIGHTS / storedColumns);
    for (let row = 0; row < storedRows; row += pieceRows) {
      const endRow = Math.min(storedRows, row + pieceRows);
      const piece = cache.values.subarray(row * storedColumns, endRow * storedColumns);
      piece.set(toFloat32(await readStored(stackIndex, row, piece)));
    }
    cache.key = key;
    return cache.values;
  }

  return async (stackIndex, firstRow, into) => {
    const stored = await readWhole(stackIndex);
    const rows = into.length / storedRows;
    for (let column = 0; column < storedRows; column++) {
      for (let row = 0; row < rows; row++) {
        into[row * storedRows + column] = stored[column * storedColumns + firstRow + row];
      }
    }
    return fromFloat32(into, "fp32");
  };
}
