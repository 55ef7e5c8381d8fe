// Other views of a stored matrix: some of its rows, its transpose, or its values in a float format.
import { type DType, fromFloat32, toFloat32 } from "@llmkit/tensor";
import { readDecoded } from "../quantized/decode.js";
import type { QuantizedRows } from "../quantized/layout.js";
import { type FloatMatrix, PIECE_WEIGHTS, type StoredMatrix } from "../weights.js";

/** The matrix from row `first` on, such as one expert's in a stack of them. */
export function rowsFrom(matrix: StoredMatrix, first: number): StoredMatrix {
  if ("layout" in matrix)
    return { ...matrix, readRows: (row: number, count: number) => matrix.readRows(first + row, count) };
  return { ...matrix, readRows: (row: number, into: Float32Array) => matrix.readRows(first + row, into) };
}

/** The even rows of a matrix for a `parity` of 0, or the odd ones for 1. */
export function alternateRows(matrix: StoredMatrix, columns: number, parity: number): StoredMatrix {
  if ("layout" in matrix) {
    return {
      ...matrix,
      async readRows(row: number, count: number) {
        const parts = Object.entries(await matrix.readRows(2 * row, 2 * count)).filter(
          ([, values]) => values,
        );
        const kept = parts.map(([name, values]) => [name, keepAlternate(values, count, parity)]);
        return Object.fromEntries(kept) as QuantizedRows;
      },
    };
  }
  return {
    ...matrix,
    async readRows(row: number, into: Float32Array) {
      const both = await readValues(matrix, 2 * row, new Float32Array(2 * into.length));
      return fromFloat32(keepAlternate(both, into.length / columns, parity), "fp32");
    },
  };
}

/** Of `2 * count` runs of equal length, keeps every other one. It overwrites `values`. */
export function keepAlternate<Values extends Uint8Array | Float32Array>(
  values: Values,
  count: number,
  parity: number,
): Values {
  const length = values.length / (2 * count);
  for (let run = 0; run < count; run++) {
    const start = (2 * run + parity) * length;
    values.copyWithin(run * length, start, start + length);
  }
  return values.subarray(0, count * length) as Values;
}

/** The values that a matrix stands for, to be rounded to `dtype`. */
export function asFloats(matrix: StoredMatrix, columns: number, dtype: DType): FloatMatrix {
  if (!("layout" in matrix)) return { ...matrix, dtype };
  return {
    dtype,
    async readRows(row: number, into: Float32Array) {
      await readDecoded(matrix, row, columns, into);
      return fromFloat32(into, "fp32");
    },
  };
}

/** Fills `into` with rows as fp32, whichever way the matrix gives them. */
async function readValues(matrix: FloatMatrix, row: number, into: Float32Array): Promise<Float32Array> {
  const tensor = await matrix.readRows(row, into);
  if (tensor) into.set(toFloat32(tensor));
  return into;
}

/** The whole matrix that was last read for transposing. A checkpoint's readers share one, to bound the memory. */
export interface MatrixCache {
  /** Says which matrix `values` holds. */
  key?: string;
  values: Float32Array;
}

/** Reads a matrix's columns as rows. That needs the whole matrix, which `cache` keeps under `key` for the next piece. */
export function transposed(
  matrix: FloatMatrix,
  [storedRows, storedColumns]: readonly number[],
  key: string,
  cache: MatrixCache,
): FloatMatrix {
  async function readWhole(): Promise<Float32Array> {
    if (cache.key === key) return cache.values;
    // A read that fails must not leave the old key on half-new values.
    cache.key = undefined;
    if (cache.values.length < storedRows * storedColumns) {
      cache.values = new Float32Array(storedRows * storedColumns);
    }
    const pieceRows = Math.ceil(PIECE_WEIGHTS / storedColumns);
    for (let row = 0; row < storedRows; row += pieceRows) {
      const endRow = Math.min(storedRows, row + pieceRows);
      await readValues(matrix, row, cache.values.subarray(row * storedColumns, endRow * storedColumns));
    }
    cache.key = key;
    return cache.values;
  }

  return {
    dtype: matrix.dtype,
    async readRows(firstRow, into) {
      const stored = await readWhole();
      const rows = into.length / storedRows;
      for (let column = 0; column < storedRows; column++) {
        for (let row = 0; row < rows; row++) {
          into[row * storedRows + column] = stored[column * storedColumns + firstRow + row];
        }
      }
      return fromFloat32(into, "fp32");
    },
  };
}
