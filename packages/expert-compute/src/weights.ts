import { setImmediate } from "node:timers/promises";
import { fillUniform, streamKey } from "@llmkit/core";
import { bytesPerElement, type DType, fromFloat32, type Tensor, toFloat32 } from "@llmkit/tensor";
import { ExpertError } from "./error.js";
import { checkDType, checkInteger, expertDefaults, integerOption } from "./options.js";
import type { WeightFormat } from "./weight-format.js";

/** Changes whenever a seed's weights do, so that a client never checks answers against the wrong ones. */
export const WEIGHTS_GENERATOR = 1;

export const matrices = ["gate", "up", "down"] as const;
export type MatrixName = "gate" | "up" | "down";

export interface ExpertShape {
  readonly hiddenSize: number;
  readonly intermediateSize: number;
  /** What the weights are rounded to. */
  readonly dtype: WeightFormat;
}

type MaybePromise<Value> = Value | Promise<Value>;

/** The weights of `down(silu(gate(x)) * up(x))`, read in pieces so that they never sit in memory twice. */
export interface ExpertWeights extends ExpertShape {
  /**
   * Fills `into` with whole rows, from `firstRow` on, of a matrix in PyTorch's `[out, in]` order. To save
   * conversions it may return those rows as a tensor of any dtype instead, for which `into`'s memory is free.
   */
  readRows(
    matrix: MatrixName,
    firstRow: number,
    into: Float32Array,
  ): MaybePromise<void> | MaybePromise<Tensor | undefined>;
}

export interface SeededWeightsOptions extends Partial<ExpertShape> {
  seed?: number;
  /** Each expert of a model has weights of its own. Both default to 0. */
  layer?: number;
  idx?: number;
}

/** Weights as `torch.nn.Linear` starts them, uniform in ±1/sqrt(in), fixed by the seed. */
export function seededWeights(options: SeededWeightsOptions = {}): ExpertWeights {
  const seed = integerOption(options, "seed");
  const shape = {
    hiddenSize: integerOption(options, "hiddenSize"),
    intermediateSize: integerOption(options, "intermediateSize"),
    dtype: checkDType(options.dtype ?? expertDefaults.dtype),
  };
  const place = [checkInteger("layer", options.layer ?? 0), checkInteger("idx", options.idx ?? 0)];
  const path = place.some(Boolean) ? place : [];
  return {
    ...shape,
    readRows(matrix, firstRow, into) {
      const [rows, columns] = matrixShape(shape, matrix);
      if (into.length % columns !== 0 || firstRow < 0 || firstRow + into.length / columns > rows) {
        throw new ExpertError(
          "invalid-input",
          `${matrix} has ${rows} rows of ${columns}; read whole rows of it`,
        );
      }
      for (let row = 0; row * columns < into.length; row++) {
        const key = streamKey(seed, matrices.indexOf(matrix), firstRow + row, ...path);
        fillUniform(into.subarray(row * columns, (row + 1) * columns), key, 1 / Math.sqrt(columns));
      }
    },
  };
}

export function checkShape({ hiddenSize, intermediateSize, dtype }: ExpertShape): ExpertShape {
  return {
    hiddenSize: checkInteger("hiddenSize", hiddenSize),
    intermediateSize: checkInteger("intermediateSize", intermediateSize),
    dtype: checkDType(dtype),
  };
}

export function matrixShape(shape: ExpertShape, matrix: MatrixName): [rows: number, columns: number] {
  const { hiddenSize, intermediateSize } = shape;
  return matrix === "down" ? [hiddenSize, intermediateSize] : [intermediateSize, hiddenSize];
}

export function weightBytes(shape: ExpertShape, storedAs: DType = shape.dtype): number {
  return 3 * shape.hiddenSize * shape.intermediateSize * bytesPerElement(storedAs);
}

/** A multiply and an add for each weight. The activation, under 0.1% at usual sizes, is not counted. */
export function flopsPerToken(shape: ExpertShape): number {
  return 6 * shape.hiddenSize * shape.intermediateSize;
}

export interface WeightRows {
  matrix: MatrixName;
  firstRow: number;
  /** Rounded to the weights' dtype. Valid until the next piece is asked for. */
  rows: Tensor;
}

// Small enough to stay in cache between being made and being packed.
const PIECE_ELEMENTS = 2 ** 17;

/** Gate, up and down in turn, a piece at a time, leaving the event loop free in between. */
export async function* streamWeights(
  weights: ExpertWeights,
  signal?: AbortSignal,
): AsyncGenerator<WeightRows> {
  for (const matrix of matrices) {
    const [rows, columns] = matrixShape(weights, matrix);
    const step = Math.min(rows, Math.ceil(PIECE_ELEMENTS / columns));
    const buffer = new Float32Array(step * columns);
    for (let firstRow = 0; firstRow < rows; firstRow += step) {
      await setImmediate();
      signal?.throwIfAborted();
      const count = Math.min(step, rows - firstRow);
      const values = buffer.subarray(0, count * columns);
      const read = (await weights.readRows(matrix, firstRow, values)) ?? fromFloat32(values, "fp32");
      const { dtype, data } =
        read.dtype === weights.dtype ? read : fromFloat32(toFloat32(read), weights.dtype);
      yield { matrix, firstRow, rows: { dtype, data, shape: [count, columns] } };
    }
  }
}
