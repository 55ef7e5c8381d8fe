// The two sources of a model's weights: a seed and a safetensors checkpoint.
import { seededWeights } from "../seeded-weights.js";
import { type ExpertWeights, type MatrixName, matrices, matrixShape } from "../weights.js";
import { type LayerNaming, namingsOf } from "./naming.js";
import { requireShape, Shards } from "./shards.js";
import { type MatrixCache, rowReader, transposedReader } from "./stored-matrix.js";
import type { Holding, Layout, MoeModel, RowReader, WeightSource } from "./types.js";

interface Checkpoint {
  shards: Shards;
  model: MoeModel;
  cache: MatrixCache;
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
  model: MoeModel,
  holding: Holding,
  signal?: AbortSignal,
): Promise<WeightSource> {
  const shards = new Shards();
  try {
    const namings = namingsOf(await shards.list(path), holding.layers);
    const checkpoint: Checkpoint = { shards, model, cache: { values: new Float32Array(0) } };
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

/** Finds and checks an expert's tensors. It reads none of their values. */
async function storedWeights(
  checkpoint: Checkpoint,
  naming: LayerNaming,
  expert: number,
): Promise<ExpertWeights> {
  const { shards, model, cache } = checkpoint;
  const { hiddenSize, intermediateSize, dtype } = model;
  const { isFused } = naming;
  const isTransposed = isFused && (await areStacksTransposed(checkpoint, naming, expert));

  const readers = {} as Record<MatrixName, RowReader>;
  for (const matrix of matrices) {
    const tensor = await shards.find(naming.nameOf(expert, matrix));
    const reader = await rowReader(tensor, shards, model.fp8Block);
    const shape = isFused ? stackShape(model, matrix, isTransposed) : matrixShape(model, matrix);
    requireShape(tensor, shape, "the config gives");
    readers[matrix] = isTransposed ? transposedReader(tensor, reader, cache) : reader;
  }

  return {
    hiddenSize,
    intermediateSize,
    dtype,
    readRows(matrix, firstRow, into) {
      if (!isFused) return readers[matrix](0, firstRow, into);
      // In a fused tensor, an expert's up rows follow its gate rows.
      const storedRow = matrix === "up" ? intermediateSize + firstRow : firstRow;
      return readers[matrix](expert, storedRow, into);
    },
  };
}

/** The shape of the fused tensor that holds this matrix of every expert. Gate and up share one. */
function stackShape(model: Layout, matrix: MatrixName, isTransposed: boolean): number[] {
  const [rows, inputs] = matrixShape(model, matrix);
  const outputs = matrix === "down" ? rows : 2 * rows;
  return isTransposed ? [model.numExperts, inputs, outputs] : [model.numExperts, outputs, inputs];
}

/** Some models stack their experts as [experts, in, out]. Only a stack whose matrices are not square shows which. */
async function areStacksTransposed(
  { shards, model }: Checkpoint,
  naming: LayerNaming,
  expert: number,
): Promise<boolean> {
  const notSquare = model.hiddenSize === model.intermediateSize ? "gate" : "down";
  const tensor = await shards.find(naming.nameOf(expert, notSquare));
  return tensor.shape[1] === stackShape(model, notSquare, true)[1];
}
