// Finds each expert's matrices in a safetensors checkpoint. The tensors' names and dtypes show their format.
import { dtypeOfStored } from "@llmkit/tensor";
import { type MatrixName, matricesOf, matrixShape } from "../../shape.js";
import type { StoredMatrix } from "../../weights.js";
import { unsupportedCheckpoint } from "../checkpoint-errors.js";
import { floatMatrix, readFloats, requireShape } from "../file-tensor.js";
import {
  alternateRows,
  asFloats,
  keepAlternate,
  type MatrixCache,
  rowsFrom,
  transposed,
} from "../matrix-views.js";
import type { CheckpointFiles, MoeModel, StoredExpert } from "../types.js";
import { type MatrixTensors, refuseOtherRoles } from "./matrix-tensors.js";
import { expertTensorsOf, type LayerNaming, namingOf, type Role } from "./naming.js";
import { compressedTensorsMatrix, gptqOrAwqMatrix } from "./packed-integers.js";
import { Shards } from "./shards.js";
import { fp4Matrix, fp8Matrix } from "./small-floats.js";

interface Layer {
  shards: Shards;
  model: MoeModel;
  naming: LayerNaming;
  cache: MatrixCache;
}

export async function openSafetensors(path: string, model: MoeModel): Promise<CheckpointFiles> {
  const shards = new Shards();
  const names = await shards.list(path).catch(async (error) => {
    await shards.close();
    throw error;
  });
  const tensorsByLayer = expertTensorsOf(names);
  const namings = new Map<number, LayerNaming>();
  const cache: MatrixCache = { values: new Float32Array(0) };

  return {
    async find(layer, expert) {
      const naming =
        namings.get(layer) ?? namingOf(layer, tensorsByLayer.get(layer) ?? [], matricesOf(model));
      namings.set(layer, naming);
      const found: StoredExpert = { stored: {}, biases: {} };
      for (const matrix of matricesOf(model)) {
        const { stored, bias } = await findMatrix({ shards, model, naming, cache }, expert, matrix);
        found.stored[matrix] = stored;
        if (bias) found.biases[matrix] = bias;
      }
      return found;
    },
    sampleExperts: (layer) =>
      shards.onePerShard(tensorsByLayer.get(layer) ?? []).map(({ expert = 0 }) => expert),
    close: () => shards.close(),
  };
}

async function findMatrix(
  layer: Layer,
  expert: number,
  matrix: MatrixName,
): Promise<{ stored: StoredMatrix; bias?: Float32Array }> {
  const { model, naming } = layer;
  const tensors = await findTensors(layer, expert, matrix);
  const { rows, columns, stack } = tensors;
  const stackIndex = naming.isStacked ? expert : 0;
  const stored = (await isTransposed(layer))
    ? await transposedMatrix(tensors, stackIndex, layer)
    : rowsFrom(await readMatrix(tensors), stackIndex * rows);
  if (tensors.bias) requireShape(tensors.bias, [...stack, rows], "the config gives");
  const bias = tensors.bias && (await readFloats(tensors.bias, stackIndex * rows, rows));
  if (!naming.isFused || matrix === "down") return { stored, bias };

  const half = matrix === "up" ? 1 : 0;
  const { intermediateSize, hasBiases, activation } = model;
  // gpt-oss alternates the rows of gate and up. Other models put all of the gate's first.
  const isInterleaved = hasBiases && activation?.kind === "swiglu-oai";
  if (isInterleaved) {
    return {
      stored: alternateRows(stored, columns, half),
      bias: bias && keepAlternate(bias, intermediateSize, half),
    };
  }
  const firstRow = half * intermediateSize;
  return { stored: rowsFrom(stored, firstRow), bias: bias?.subarray(firstRow, firstRow + intermediateSize) };
}

async function findTensors(
  { shards, model, naming }: Layer,
  expert: number,
  matrix: MatrixName,
): Promise<MatrixTensors> {
  const names = naming.namesOf(expert, matrix);
  const [rows, columns] = matrixShape(model, matrix);
  const tensors: MatrixTensors = {
    values: await shards.find(names.values),
    stack: naming.isStacked ? [model.numExperts] : [],
    rows: naming.isFused && matrix !== "down" ? 2 * rows : rows,
    columns,
    quantization: model.quantization,
  };
  for (const [role, name] of Object.entries(names)) tensors[role as Role] = await shards.find(name);
  return tensors;
}

/** All the rows of the tensors. A stack's matrices follow one another. */
async function readMatrix(tensors: MatrixTensors): Promise<StoredMatrix> {
  const { values, stack, rows, columns } = tensors;
  if (dtypeOfStored(values.dtype)) {
    refuseOtherRoles(tensors, []);
    requireShape(values, [...stack, rows, columns], "the config gives");
    return floatMatrix(values);
  }
  if (values.dtype === "F8_E4M3") return fp8Matrix(tensors);
  if (values.dtype === "I32" && stack.length === 0) {
    return values.name.endsWith("qweight") ? gptqOrAwqMatrix(tensors) : compressedTensorsMatrix(tensors);
  }
  const isBytes = values.dtype === "U8" || values.dtype === "I8";
  const hasByteForEachWeight = values.shape.slice(stack.length).join() === [rows, columns].join();
  if (isBytes && !hasByteForEachWeight) return fp4Matrix(tensors);
  const known = "only F32, BF16, F16, F8_E4M3 and packed 4-bit weights are computed";
  throw unsupportedCheckpoint(`${values.name} is ${values.dtype}; ${known}`);
}

/** Some models stack their experts as [experts, in, out]. Only a stack whose matrices are not square shows which. */
async function isTransposed(layer: Layer): Promise<boolean> {
  const { naming, model } = layer;
  if (!naming.isStacked) return false;
  const notSquare = naming.isFused && model.hiddenSize === model.intermediateSize ? "gate" : "down";
  const { values, rows, columns } = await findTensors(layer, 0, notSquare);
  return rows !== columns && values.shape.slice(1).join() === [columns, rows].join();
}

/** A quantised one is widened, since its scales run the other way. */
async function transposedMatrix(
  tensors: MatrixTensors,
  stackIndex: number,
  { model, cache }: Layer,
): Promise<StoredMatrix> {
  const rows = tensors.columns;
  const columns = tensors.rows;
  const stored = rowsFrom(await readMatrix({ ...tensors, rows, columns }), stackIndex * rows);
  const floats = asFloats(stored, columns, "layout" in stored ? model.dtype : stored.dtype);
  return transposed(floats, [rows, columns], `${tensors.values.name} ${stackIndex}`, cache);
}
