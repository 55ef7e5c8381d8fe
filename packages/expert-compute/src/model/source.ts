// The two sources of a model's weights: a seed and a checkpoint.
import { ExpertError } from "../error.js";
import { seededWeights } from "../seeded-weights.js";
import { matricesOf, matrixShape, nameOfFormat, shapeOf } from "../shape.js";
import { nameOfMix } from "../weight-format.js";
import { type ExpertWeights, formatOfStored, type StoredMatrix, weightsFrom } from "../weights.js";
import { findGguf, openGguf } from "./gguf/open.js";
import { asFloats } from "./matrix-views.js";
import { openSafetensors } from "./safetensors/open.js";
import type {
  CheckpointFiles,
  Holding,
  LayerFormat,
  Layout,
  MoeModel,
  StoredExpert,
  WeightSource,
} from "./types.js";

export function seededSource(model: Layout, seed: number): WeightSource {
  const shape = shapeOf(model);
  return {
    weightsOf: async (layer, idx) => seededWeights({ ...shape, seed, layer, idx }),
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
  const files = await openFiles(path, model);
  try {
    for (const layer of holding.layers) {
      signal?.throwIfAborted();
      for (const expert of holding.experts) await files.find(layer, expert);
    }
  } catch (error) {
    await files.close();
    throw error;
  }
  return {
    weightsOf: async (layer, expert) => weightsOf(model, await files.find(layer, expert)),
    close: files.close,
  };
}

/**
 * The format of each layer that has an expert on this machine, since a worker needs only its own shards.
 * Damage is left for `openCheckpoint` to report, which knows which tensors are needed.
 */
export async function readLayerFormats(path: string, model: MoeModel): Promise<LayerFormat[]> {
  const files = await openFiles(path, model).catch(ignoreDamage);
  if (!files) return [];
  const formats: LayerFormat[] = [];
  try {
    for (const layer of model.moeLayers) {
      for (const expert of files.sampleExperts(layer)) {
        const found = await files.find(layer, expert).catch(ignoreDamage);
        if (!found) continue;
        const { weightFormat, dtype, storedBytes = 0 } = weightsOf(model, found);
        formats.push({ layer, weightFormat: weightFormat ?? dtype, storedBytes });
        break;
      }
    }
    return formats;
  } finally {
    await files.close();
  }
}

function ignoreDamage(error: unknown): undefined {
  if (error instanceof ExpertError && error.code === "bad-checkpoint") return undefined;
  throw error;
}

async function openFiles(path: string, model: MoeModel): Promise<CheckpointFiles> {
  const gguf = await findGguf(path);
  return gguf ? openGguf(gguf, model) : openSafetensors(path, model);
}

function weightsOf(
  model: MoeModel,
  { stored, biases, activation = model.activation }: StoredExpert,
): ExpertWeights {
  const held: StoredExpert["stored"] = {};
  for (const matrix of matricesOf(model)) {
    const source = stored[matrix] as StoredMatrix;
    const dtype = "layout" in source ? model.conversion?.quantized : model.conversion?.floats;
    const [, columns] = matrixShape(model, matrix);
    held[matrix] = dtype ? asFloats(source, columns, dtype) : source;
  }
  const weightFormat = nameOfMix(Object.values(held).map((matrix) => nameOfFormat(formatOfStored(matrix))));
  return weightsFrom({ ...model, activation, weightFormat }, held, biases);
}
