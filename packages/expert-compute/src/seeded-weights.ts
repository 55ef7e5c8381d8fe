// Weights made from a seed, so that a client can check a server's answers without being sent its weights.
// Each row has a random stream of its own, so any rows can be made in any order.
import { checkOptions, checkValue, fillUniform, seedOption, streamKey } from "@llmkit/core";
import { ExpertError } from "./error.js";
import { layerOrExpertIndex, modelDefaults } from "./option-table.js";
import { seededMatrix } from "./quantized/seeded.js";
import {
  checkShape,
  type ExpertShape,
  type MatrixName,
  matrices,
  matricesOf,
  matrixShape,
  seededFormatOf,
} from "./shape.js";
import { type ExpertWeights, type StoredMatrix, weightsFrom } from "./weights.js";

/**
 * Names the way that a seed becomes weights of this shape, so that a client never checks answers against the wrong
 * ones. A client that knows only the first would take any expert for a plain one.
 */
export function generatorOf({ weightFormat, activation, hasBiases }: ExpertShape): number {
  return weightFormat || activation || hasBiases ? 2 : 1;
}

const weightsSeed = seedOption("Fixes the weights");

export interface SeededWeightsOptions extends Partial<Omit<ExpertShape, "storedBytes">> {
  seed?: number;
  /** The expert's layer. Each expert of a model has weights of its own. Default 0. */
  layer?: number;
  /** The expert's number in its layer. Default 0. */
  idx?: number;
}

/** Weights as `torch.nn.Linear` starts them, uniform in ±1/sqrt(in), or quantised ones of that size. */
export function seededWeights(options: SeededWeightsOptions = {}): ExpertWeights {
  const { seed } = checkOptions({ seed: weightsSeed }, options, ExpertError);
  const shape = checkShape({
    ...options,
    hiddenSize: options.hiddenSize ?? modelDefaults.hiddenSize,
    intermediateSize: options.intermediateSize ?? modelDefaults.intermediateSize,
    dtype: options.dtype ?? modelDefaults.dtype,
  });
  const layer = checkValue("layer", layerOrExpertIndex, options.layer ?? 0, ExpertError);
  const idx = checkValue("idx", layerOrExpertIndex, options.idx ?? 0, ExpertError);
  // The first expert of the first layer adds nothing to the streams' keys. Changing that changes its weights.
  const expertKey = layer === 0 && idx === 0 ? [] : [layer, idx];

  const stored: Partial<Record<MatrixName, StoredMatrix>> = {};
  const biases: ExpertWeights["biases"] = {};
  for (const matrix of matricesOf(shape)) {
    const keyOfRow = (row: number): number => streamKey(seed, matrices.indexOf(matrix), row, ...expertKey);
    const [rows, columns] = matrixShape(shape, matrix);
    const bound = 1 / Math.sqrt(columns);
    const format = seededFormatOf(shape, matrix);
    stored[matrix] =
      typeof format === "string"
        ? {
            dtype: format,
            readRows: (firstRow: number, into: Float32Array) =>
              fillRows(into, columns, bound, firstRow, keyOfRow),
          }
        : seededMatrix(format, columns, bound / Math.sqrt(3), keyOfRow);
    if (shape.hasBiases) {
      // The bias takes the stream of the row after the last.
      biases[matrix] = new Float32Array(rows);
      fillUniform(biases[matrix], keyOfRow(rows), bound);
    }
  }
  return weightsFrom(shape, stored, biases);
}

function fillRows(
  into: Float32Array,
  columns: number,
  bound: number,
  firstRow: number,
  keyOfRow: (row: number) => number,
): void {
  for (let row = 0; row * columns < into.length; row++) {
    fillUniform(into.subarray(row * columns, (row + 1) * columns), keyOfRow(firstRow + row), bound);
  }
}
