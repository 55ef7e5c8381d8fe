// Where each expert's weights come from: a seed or a checkpoint.
import { type ExpertWeights, type MatrixName, matrices, matrixShape, seededWeights } from "../weights.js";
import type { Layout, Model } from "./layout.js";
import { type LayerNaming, namingsOf } from "./naming.js";
import { Shards } from "./shards.js";
import { type ReadRows, requireShape, rowReader, transposed } from "./stored-matrix.js";

export interface WeightSource {
  /** Read one expert at a time. */
  weightsOf(layer: number, expert: number): Promise<ExpertWeights>;
  close(): Promise<void>;
}

export interface Holding {
  layers: readonly number[];
  experts: readonly number[];
}

export function seededSource({ hiddenSize, intermediateSize, dtype }: Layout, seed: number): WeightSource {
  return {
    weightsOf: async (layer, idx) => seededWeights({ hiddenSize, intermediateSize, dtype, seed, layer, idx }),
    close: async () => {},
  };
}

/** Checks every tensor that `holding` needs, so that a fault shows before the long load and not during it. */
export async function openCheckpoint(
  path: string,
  model: Model,
  holding: Holding,
  signal?: AbortSignal,
): Promise<WeightSource> {
  const shards = new Shards();
  try {
    const namings = namingsOf(await shards.list(path), holding.layers);
    const checkpoint = { shards, model, slab: { values: new Float32Array(0) } };
    const weightsOf = (layer: number, expert: number) =>
      storedWeights(checkpoint, namings.get(layer) as LayerNaming, expert);
    for (const layer of holding.layers) {
      signal?.throwIfAborted();
      for (const expert of holding.experts) await weightsOf(layer, expert);
    }
    return { weightsOf, close: () => shards.close() };
  } catch (error) {
    await shards.close();
    throw error;
  }
}

async function storedWeights(
  { shards, model, slab }: { shards: Shards; model: Model; slab: Parameters<typeof transposed>[2] },
  { fused, nameOf }: LayerNaming,
  expert: number,
): Promise<ExpertWeights> {
  const { hiddenSize, intermediateSize, dtype, numExperts } = model;
  const shapeOf = (matrix: MatrixName): number[] => {
    const [rows, columns] = matrixShape(model, matrix);
    return fused ? [matrix === "down" ? rows : 2 * rows, columns] : [rows, columns];
  };
  // Some stacks are [experts, in, out]. One of the two may be square, so the other tells.
  const telling = hiddenSize === intermediateSize ? "gate" : "down";
  const isTransposed = fused && (await shards.find(nameOf(expert, telling))).shape[1] === shapeOf(telling)[1];

  const readers = {} as Record<MatrixName, ReadRows>;
  for (const matrix of matrices) {
    const tensor = await shards.find(nameOf(expert, matrix));
    const read = await rowReader(tensor, shards, model.fp8Block);
    const own = isTransposed ? shapeOf(matrix).reverse() : shapeOf(matrix);
    requireShape(tensor, fused ? [numExperts, ...own] : own, "the config gives");
    readers[matrix] = isTransposed ? transposed(tensor, read, slab) : read;
  }
  return {
    ...{ hiddenSize, intermediateSize, dtype },
    readRows: (matrix, firstRow, into) =>
      readers[matrix](
        fused ? expert : 0,
        fused && matrix === "up" ? intermediateSize + firstRow : firstRow,
        into,
      ),
  };
}
