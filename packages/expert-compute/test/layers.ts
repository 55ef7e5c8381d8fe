// Small routed layers, their right answers, and checkpoints that hold them.
import { encodeSafetensorsPieces, fromFloat32, toFloat32 } from "@llmkit/tensor";
import { expect } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { referenceForward, toleranceOf, tolerances, worstError } from "../src/reference.js";
import { seededWeights } from "../src/seeded-weights.js";
import { matrices, matrixShape } from "../src/shape.js";

export const sizes = { hiddenSize: 20, intermediateSize: 12 };
export const smallModel = { ...sizes, numExperts: 6, numLayers: 3 };
export const expertOf =
  (layer, dtype = "fp32") =>
  (idx) =>
    seededWeights({ ...sizes, dtype, layer, idx });

export function routingOf(rows) {
  const ids = Int32Array.from(rows.flat());
  return {
    topK: rows[0].length,
    ids,
    weights: Float32Array.from(ids, (id, slot) => (id < 0 ? 0 : 0.3 + (slot % 7) / 10)),
  };
}

/** Checks a weighted sum, or without weights each slot's own output, against the float64 reference. */
export async function expectRouted(weightsOf, input, { topK, ids, weights }, output) {
  const [tokens, hidden] = input.shape;
  expect([output.dtype, output.shape]).toEqual([input.dtype, weights ? input.shape : [tokens, topK, hidden]]);
  const expected = new Float64Array((weights ? tokens : ids.length) * hidden);
  let scale = 0;
  for (const id of new Set(ids.filter((each) => each >= 0))) {
    const reference = await referenceForward(weightsOf(id), toFloat32(input));
    scale = Math.max(scale, reference.scale);
    for (const slot of [...ids.keys()].filter((each) => ids[each] === id)) {
      const token = Math.floor(slot / topK);
      for (let i = 0; i < hidden; i++) {
        expected[(weights ? token : slot) * hidden + i] +=
          (weights?.[slot] ?? 1) * reference.outputs[token * hidden + i];
      }
    }
  }
  expect(worstError(toFloat32(output), expected, scale)).toBeLessThan(
    Math.max(tolerances[input.dtype], toleranceOf(weightsOf(0).dtype)),
  );
}

export const config = {
  model_type: "qwen3_moe",
  dtype: "float32",
  hidden_size: 20,
  moe_intermediate_size: 12,
  intermediate_size: 8,
  num_hidden_layers: 2,
  num_attention_heads: 2,
  num_key_value_heads: 1,
  num_experts: 3,
  num_experts_per_tok: 2,
};

function wholeMatrix(weights, matrix) {
  const values = new Float32Array(weights.hiddenSize * weights.intermediateSize);
  weights.readRows(matrix, 0, values);
  return fromFloat32(values, "fp32", matrixShape(weights, matrix));
}

/** The seeded experts of one of `config`'s layers, in Qwen's naming. */
export function layerTensors(layer) {
  const named = (idx) =>
    matrices.map((matrix) => [
      `model.layers.${layer}.mlp.experts.${idx}.${matrix}_proj.weight`,
      wholeMatrix(expertOf(layer)(idx), matrix),
    ]);
  return Object.fromEntries([0, 1, 2].flatMap(named));
}

export const fileOf = (tensors) => Buffer.concat(encodeSafetensorsPieces(tensors));

/** A shard for each layer, with an index. */
export function shardedFiles() {
  const weight_map = Object.fromEntries(
    [0, 1].flatMap((layer) => Object.keys(layerTensors(layer)).map((name) => [name, `${layer}.safetensors`])),
  );
  return {
    "config.json": JSON.stringify(config),
    "model.safetensors.index.json": JSON.stringify({ weight_map }),
    "0.safetensors": fileOf(layerTensors(0)),
    "1.safetensors": fileOf(layerTensors(1)),
  };
}

/** A folder of `shardedFiles`, with these files in their place. One that is undefined is left out. */
export const folderOf = (files) =>
  scratchFolder(
    Object.fromEntries(
      Object.entries({ ...shardedFiles(), ...files }).filter(([, content]) => content !== undefined),
    ),
  );
