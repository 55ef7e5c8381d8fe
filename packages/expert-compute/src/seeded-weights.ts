// Weights made from a seed, so that a client can check a server's answers without being sent its weights.
// Each row has a random stream of its own, so any rows can be made in any order.
import { checkOptions, checkValue, fillUniform, seedOption, streamKey } from "@llmkit/core";
import { ExpertError } from "./error.js";
import { layerOrExpertIndex, modelDefaults } from "./option-table.js";
import { checkShape, type ExpertShape, type ExpertWeights, matrices, matrixShape } from "./weights.js";

/** Changes whenever a seed's weights do, so that a client never checks answers against the wrong ones. */
export const WEIGHTS_GENERATOR = 1;

const weightsSeed = seedOption("Fixes the weights");

export interface SeededWeightsOptions extends Partial<ExpertShape> {
  seed?: number;
  /** The expert's layer. Each expert of a model has weights of its own. Default 0. */
  layer?: number;
  /** The expert's number in its layer. Default 0. */
  idx?: number;
}

/** Weights as `torch.nn.Linear` starts them, uniform in ±1/sqrt(in), fixed by the seed. */
export function seededWeights(options: SeededWeightsOptions = {}): ExpertWeights {
  const { seed } = checkOptions({ seed: weightsSeed }, options, ExpertError);
  const shape = checkShape({
    hiddenSize: options.hiddenSize ?? modelDefaults.hiddenSize,
    intermediateSize: options.intermediateSize ?? modelDefaults.intermediateSize,
    dtype: options.dtype ?? modelDefaults.dtype,
  });
  const layer = checkValue("layer", layerOrExpertIndex, options.layer ?? 0, ExpertError);
  const idx = checkValue("idx", layerOrExpertIndex, options.idx ?? 0, ExpertError);
  // The first expert of the first layer adds nothing to the streams' keys. Changing that changes its weights.
  const expertKey = layer === 0 && idx === 0 ? [] : [layer, idx];

  return {
    ...shape,
    readRows(matrix, firstRow, into) {
      const [matrixRows, columns] = matrixShape(shape, matrix);
      const rows = into.length / columns;
      if (!Number.isInteger(rows) || firstRow < 0 || firstRow + rows > matrixRows) {
        const message = `${matrix} has ${matrixRows} rows of ${columns}; read whole rows of it`;
        throw new ExpertError("invalid-input", message);
      }
      const bound = 1 / Math.sqrt(columns);
      for (let row = 0; row < rows; row++) {
        const key = streamKey(seed, matrices.indexOf(matrix), firstRow + row, ...expertKey);
        fillUniform(into.subarray(row * columns, (row + 1) * columns), key, bound);
      }
    },
  };
}
