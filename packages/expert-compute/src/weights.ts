// An expert's weights: their shape, their size, and how a backend reads them.
import { setImmediate } from "node:timers/promises";
import { checkValue } from "@llmkit/core";
import { fromFloat32, type Tensor } from "@llmkit/tensor";
import { ExpertError } from "./error.js";
import { modelOptions } from "./option-table.js";
import { bytesPerWeight, encodeWeights } from "./weight-encoding.js";
import type { WeightFormat } from "./weight-format.js";

export const matrices = ["gate", "up", "down"] as const;
export type MatrixName = (typeof matrices)[number];

export interface ExpertShape {
  readonly hiddenSize: number;
  readonly intermediateSize: number;
  /** The format that the weights are rounded to. Each input has a dtype of its own, which may differ. */
  readonly dtype: WeightFormat;
}

/** The weights of `down(silu(gate(x)) * up(x))`, read in pieces so that they never sit in memory twice. */
export interface ExpertWeights extends ExpertShape {
  /**
   * Fills `into` with whole rows, from `firstRow` on, of a matrix in PyTorch's `[out, in]` order. To save
   * conversions it may return those rows as a tensor of any dtype instead, which may use `into`'s memory.
   */
  readRows(
    matrix: MatrixName,
    firstRow: number,
    into: Float32Array,
  ): void | Promise<void> | Tensor | Promise<Tensor | undefined>;
}

/** Throws `invalid-option` for a size out of range or an unknown weight format. */
export function checkShape({ hiddenSize, intermediateSize, dtype }: ExpertShape): ExpertShape {
  return {
    hiddenSize: checkValue("hiddenSize", modelOptions.hiddenSize.type, hiddenSize, ExpertError),
    intermediateSize: checkValue(
      "intermediateSize",
      modelOptions.intermediateSize.type,
      intermediateSize,
      ExpertError,
    ),
    dtype: checkValue("dtype", modelOptions.dtype.type, dtype, ExpertError),
  };
}

export function matrixShape(shape: ExpertShape, matrix: MatrixName): [rows: number, columns: number] {
  const { hiddenSize, intermediateSize } = shape;
  return matrix === "down" ? [hiddenSize, intermediateSize] : [intermediateSize, hiddenSize];
}

function weightCount({ hiddenSize, intermediateSize }: ExpertShape): number {
  return matrices.length * hiddenSize * intermediateSize;
}

export function weightBytes(shape: ExpertShape, storedAs: WeightFormat = shape.dtype): number {
  return weightCount(shape) * bytesPerWeight(storedAs);
}

/** Counts a multiply and an add for each weight. The activation, under 0.1% at usual sizes, is not counted. */
export function flopsPerToken(shape: ExpertShape): number {
  return 2 * weightCount(shape);
}

/** Some whole rows of one matrix. */
export interface WeightPiece {
  matrix: MatrixName;
  firstRow: number;
  rows: number;
  columns: number;
  /** In the weights' format. They are valid until the next piece is asked for. */
  bytes: Uint8Array;
}

/** A piece is small enough to stay in cache between being made and being packed. */
export const PIECE_WEIGHTS: number = 2 ** 17;

/** Reads gate, up and down in turn, a piece at a time, and leaves the event loop free in between. */
export async function* streamWeights(
  weights: ExpertWeights,
  signal?: AbortSignal,
): AsyncGenerator<WeightPiece> {
  for (const matrix of matrices) {
    const [matrixRows, columns] = matrixShape(weights, matrix);
    const pieceRows = Math.min(matrixRows, Math.ceil(PIECE_WEIGHTS / columns));
    const buffer = new Float32Array(pieceRows * columns);
    for (let firstRow = 0; firstRow < matrixRows; firstRow += pieceRows) {
      await setImmediate();
      signal?.throwIfAborted();
      const rows = Math.min(pieceRows, matrixRows - firstRow);
      const into = buffer.subarray(0, rows * columns);
      const values = (await weights.readRows(matrix, firstRow, into)) ?? fromFloat32(into, "fp32");
      yield { matrix, firstRow, rows, columns, bytes: encodeWeights(values, weights.dtype) };
    }
  }
}
