// An expert's weights, and how a backend reads them.
import { setImmediate } from "node:timers/promises";
import { type DType, fromFloat32, type Tensor, toFloat32 } from "@llmkit/tensor";
import { ExpertError } from "./error.js";
import { decodeRows, readDecoded } from "./quantized/decode.js";
import type { QuantizedMatrix, QuantizedRows } from "./quantized/layout.js";
import {
  type ExpertShape,
  type MatrixFormat,
  type MatrixName,
  matricesOf,
  matrixBytes,
  matrixShape,
  shapeOf,
} from "./shape.js";
import { formatsInMix, isQuantized } from "./weight-format.js";

export type RowsRead = void | Promise<void> | Tensor | Promise<Tensor | undefined>;

/** The weights of `down(activation(gate(x), up(x)))`, read in pieces so that they never sit in memory twice. */
export interface ExpertWeights extends ExpertShape {
  /**
   * Fills `into` with whole rows, from `firstRow` on, of a matrix in PyTorch's `[out, in]` order. To save
   * conversions it may return those rows as a tensor of any dtype instead, which may use `into`'s memory.
   */
  readRows(matrix: MatrixName, firstRow: number, into: Float32Array): RowsRead;
  /** Each matrix as it is stored. Without it, the values of `readRows` are rounded to the shape's float format. */
  readonly stored?: Partial<Record<MatrixName, StoredMatrix>>;
  /** A value to add to each output of a matrix. */
  readonly biases?: Partial<Record<MatrixName, Float32Array>>;
}

export interface FloatMatrix {
  /** What the values are rounded to. */
  readonly dtype: DType;
  /** As `ExpertWeights.readRows`. */
  readRows(firstRow: number, into: Float32Array): RowsRead;
}

export type StoredMatrix = FloatMatrix | QuantizedMatrix;

export function formatOfStored(stored: StoredMatrix): MatrixFormat {
  return "layout" in stored ? stored.layout : stored.dtype;
}

/** Weights whose `readRows` gives the values that these matrices stand for. */
export function weightsFrom(
  shape: ExpertShape,
  stored: NonNullable<ExpertWeights["stored"]>,
  biases?: ExpertWeights["biases"],
): ExpertWeights {
  let storedBytes = 0;
  for (const matrix of matricesOf(shape)) {
    storedBytes += matrixBytes(shape, matrix, formatOfStored(stored[matrix] as StoredMatrix));
  }
  return {
    ...shapeOf(shape),
    storedBytes,
    stored,
    biases,
    readRows(matrix, firstRow, into) {
      const [matrixRows, columns] = matrixShape(shape, matrix);
      const rows = into.length / columns;
      const source = stored[matrix];
      if (!source) throw new ExpertError("invalid-input", `this expert has no ${matrix}`);
      if (!Number.isInteger(rows) || firstRow < 0 || firstRow + rows > matrixRows) {
        const message = `${matrix} has ${matrixRows} rows of ${columns}; read whole rows of it`;
        throw new ExpertError("invalid-input", message);
      }
      if (!("layout" in source)) return source.readRows(firstRow, into);
      return readDecoded(source, firstRow, columns, into);
    },
  };
}

export function storedMatrixOf(weights: ExpertWeights, matrix: MatrixName): StoredMatrix {
  const stored = weights.stored?.[matrix];
  if (stored) return stored;
  const format = weights.weightFormat ?? weights.dtype;
  if (formatsInMix(format).length > 1 || isQuantized(format)) {
    throw ExpertError.invalidOption("weightFormat", `is ${format}, but these weights give only floats`);
  }
  return {
    dtype: format as DType,
    readRows: (firstRow: number, into: Float32Array) => weights.readRows(matrix, firstRow, into),
  };
}

/** Some whole rows of one matrix. They are valid until the next piece is asked for. */
export interface WeightPiece {
  matrix: MatrixName;
  firstRow: number;
  rows: number;
  columns: number;
  /** The rows in the format that they are held in. */
  stored: Tensor | QuantizedRows;
  /** The exact values that they stand for. */
  decode(): Float32Array;
}

/** A piece is small enough to stay in cache between being made and being packed. */
export const PIECE_WEIGHTS: number = 2 ** 17;

/** Reads gate, up and down in turn, a piece at a time, and leaves the event loop free in between. */
export async function* streamWeights(
  weights: ExpertWeights,
  signal?: AbortSignal,
): AsyncGenerator<WeightPiece> {
  for (const matrix of matricesOf(weights)) {
    const source = storedMatrixOf(weights, matrix);
    const [matrixRows, columns] = matrixShape(weights, matrix);
    const pieceRows = Math.min(matrixRows, Math.ceil(PIECE_WEIGHTS / columns));
    const buffer = new Float32Array(pieceRows * columns);
    for (let firstRow = 0; firstRow < matrixRows; firstRow += pieceRows) {
      await setImmediate();
      signal?.throwIfAborted();
      const rows = Math.min(pieceRows, matrixRows - firstRow);
      const into = buffer.subarray(0, rows * columns);
      yield { matrix, firstRow, rows, columns, ...(await readPiece(source, firstRow, columns, into)) };
    }
  }
}

async function readPiece(
  source: StoredMatrix,
  firstRow: number,
  columns: number,
  into: Float32Array,
): Promise<Pick<WeightPiece, "stored" | "decode">> {
  if ("layout" in source) {
    const stored = await source.readRows(firstRow, into.length / columns);
    const decode = (): Float32Array => {
      decodeRows(source, stored, columns, into);
      return into;
    };
    return { stored, decode };
  }
  const values = (await source.readRows(firstRow, into)) ?? fromFloat32(into, "fp32");
  const stored = values.dtype === source.dtype ? values : fromFloat32(toFloat32(values), source.dtype);
  return { stored, decode: () => toFloat32(stored) };
}
