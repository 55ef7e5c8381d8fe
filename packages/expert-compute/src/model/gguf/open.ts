// Finds each expert's matrices in a GGUF model. A tensor holds one matrix of all of a layer's experts, in its own type.
import { type FileHandle, open, readdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { messageOf } from "@llmkit/core";
import { dtypeOfStored, type GgufModel, ggufParts, readGguf } from "@llmkit/tensor";
import { SILU } from "../../activation.js";
import { layoutOf } from "../../quantized/formats.js";
import { allocateRows, type QuantizedRows } from "../../quantized/layout.js";
import { type MatrixName, matricesOf, matrixShape } from "../../shape.js";
import type { StoredMatrix } from "../../weights.js";
import { badCheckpoint, unsupportedCheckpoint } from "../checkpoint-errors.js";
import {
  blameFile,
  type FileTensor,
  filesEndingIn,
  floatMatrix,
  readBytes,
  readExactly,
  readFloats,
  requireShape,
} from "../file-tensor.js";
import { rowsFrom } from "../matrix-views.js";
import type { CheckpointFiles, Layout, StoredExpert } from "../types.js";
import { activationOf, architectureOf, EXPERT_TENSOR } from "./architecture.js";
import { BLOCK_TYPES } from "./blocks.js";

/** The headers of the GGUF model that `path` is or holds. It is undefined if `path` is a safetensors checkpoint. */
export async function findGguf(path: string): Promise<GgufModel | undefined> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats) throw badCheckpoint(`no such folder or file: ${path}`);
  // Any other file is taken for GGUF, since Ollama stores its models without an extension.
  if (stats.isFile() && /\.(safetensors|json)$/i.test(path)) return undefined;
  const file = stats.isDirectory() ? await ggufInFolder(path) : path;
  if (file === undefined) return undefined;
  return readGguf(file).catch((cause) => {
    throw badCheckpoint(messageOf(cause), cause);
  });
}

async function ggufInFolder(folder: string): Promise<string | undefined> {
  const files = await readdir(folder).catch(blameFile(folder));
  if (filesEndingIn(".safetensors", files).length > 0) return undefined;
  // A multimodal model's vision tower is a file of its own.
  const parts = filesEndingIn(".gguf", files).filter((file) => !file.includes("mmproj"));
  const models = [...new Set(parts.map((file) => basename(ggufParts(file)[0])))];
  if (models.length > 1)
    throw badCheckpoint(`${folder} holds several models; name one of ${models.join(", ")}`);
  return models.length === 1 ? join(folder, models[0]) : undefined;
}

export function openGguf(gguf: GgufModel, model: Layout): CheckpointFiles {
  refuseUnusedTensors(gguf, model);
  const files = new Map<string, Promise<FileHandle>>();

  function findTensor(name: string): FileTensor {
    const tensor = gguf.tensors.get(name);
    if (!tensor) throw badCheckpoint(`the checkpoint has no tensor ${name}`);
    const { path, type, shape, offset } = tensor;
    const read = async (at: number, into: Uint8Array): Promise<void> => {
      if (!files.has(path)) files.set(path, open(path));
      await readExactly(await (files.get(path) as Promise<FileHandle>), offset + at, into);
    };
    return { name, dtype: type, shape, read: (at, into) => read(at, into).catch(blameFile(path)) };
  }

  async function findMatrix(
    layer: number,
    expert: number,
    matrix: MatrixName,
    into: StoredExpert,
  ): Promise<void> {
    const [rows, columns] = matrixShape(model, matrix);
    // In a fused tensor, an expert's up rows follow its gate rows.
    const isFused = matrix !== "down" && gguf.tensors.has(`blk.${layer}.ffn_gate_up_exps.weight`);
    const storedRows = isFused ? 2 * rows : rows;
    const firstRow = expert * storedRows + (isFused && matrix === "up" ? rows : 0);
    const module = `blk.${layer}.ffn_${isFused ? "gate_up" : matrix}_exps`;
    const weights = findTensor(`${module}.weight`);
    requireShape(weights, [model.numExperts, storedRows, columns], "the model's other experts need");
    into.stored[matrix] = rowsFrom(stackOf(weights), firstRow);
    if (!gguf.tensors.has(`${module}.bias`)) return;
    const bias = findTensor(`${module}.bias`);
    requireShape(bias, [model.numExperts, storedRows], "its weights need");
    into.biases[matrix] = await readFloats(bias, firstRow, rows);
  }

  return {
    async find(layer, expert) {
      const found: StoredExpert = { stored: {}, biases: {}, activation: activationOf(gguf, layer) ?? SILU };
      for (const matrix of matricesOf(model)) await findMatrix(layer, expert, matrix, found);
      return found;
    },
    sampleExperts: () => [0],
    async close() {
      const opened = [...files.values()];
      files.clear();
      await Promise.allSettled(opened.map(async (file) => (await file).close()));
    },
  };
}

/** An expert with a tensor that goes unused here would give other answers than the model's. */
function refuseUnusedTensors(gguf: GgufModel, model: Layout): void {
  const matrices: readonly string[] = matricesOf(model);
  const modules = matrices.includes("gate") ? [...matrices, "gate_up"] : matrices;
  // Gemma 4's `scale` belongs to its router, which multiplies the routing weights by it.
  const parts = architectureOf(gguf).startsWith("gemma4") ? ["weight", "scale"] : ["weight", "bias"];
  for (const { name, type } of gguf.tensors.values()) {
    const groups = EXPERT_TENSOR.exec(name)?.groups;
    if (!groups || !model.moeLayers.includes(Number(groups.layer))) continue;
    if (!dtypeOfStored(type) && !BLOCK_TYPES[type]) {
      const known = [...Object.keys(BLOCK_TYPES), "F32", "F16", "BF16"].join(", ");
      throw unsupportedCheckpoint(`${name} is ${type}; the types that are computed are ${known}`);
    }
    if (modules.includes(groups.module) && parts.includes(groups.part)) continue;
    throw unsupportedCheckpoint(`the checkpoint's ${name} means a form of expert that is not computed`);
  }
}

/** All the rows of a tensor. Its experts follow one another. */
function stackOf(tensor: FileTensor): StoredMatrix {
  const type = BLOCK_TYPES[tensor.dtype];
  if (!type) return floatMatrix(tensor);
  const layout = layoutOf(type.format);
  const columns = tensor.shape[2];
  const rowBytes = (columns / type.weights) * type.bytes;
  return {
    layout,
    factor: 1,
    async readRows(firstRow: number, count: number) {
      const bytes = await readBytes(tensor, firstRow * rowBytes, count * rowBytes);
      const rows = allocateRows(layout, count, columns);
      for (let index = 0; index * type.bytes < bytes.length; index++) {
        const block = bytes.subarray(index * type.bytes, (index + 1) * type.bytes);
        type.unpack(block, rows as Required<QuantizedRows>, index);
      }
      return rows;
    },
  };
}
