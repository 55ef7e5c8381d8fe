import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { findGpuSheet, loadModel, parseModelConfig, weightBytes } from "./index.js";

const configs = new URL("../../../../shared/data/model-configs/", import.meta.url);
const total = (shape) =>
  shape.embeddingParams + shape.outputParams + shape.layerParams + shape.routedExpertParams;
const moe = {
  model_type: "qwen3_moe",
  hidden_size: 8,
  num_hidden_layers: 2,
  num_attention_heads: 4,
  vocab_size: 100,
  num_key_value_heads: 2,
  head_dim: 4,
  intermediate_size: 32,
  mlp_only_layers: [0],
  num_experts: 6,
  num_experts_per_tok: 2,
  moe_intermediate_size: 16,
};

test("counts each matrix once", () => {
  const attention = 2 * (8 * 16 + 8 * 8 + 8 * 8 + 16 * 8);
  const layerParams = attention + 3 * 8 * 32 + 8 * 6;
  const shape = parseModelConfig(moe);
  expect(shape).toMatchObject({ embeddingParams: 800, outputParams: 800, layerParams });
  expect(parseModelConfig({ ...moe, tie_word_embeddings: true }).outputParams).toBe(0);
  expect(weightBytes(shape)).toEqual({ routedExperts: 2 * 2304, other: 2 * (1600 + layerParams) });
  const under = (quant_method) =>
    weightBytes(parseModelConfig({ ...moe, quantization_config: { quant_method } }));
  // The 18 expert matrices and the 11 others have an fp32 scale each, and the router stays in 16 bits.
  expect(under("fp8")).toEqual({ routedExperts: 2304 + 18 * 4, other: 3200 + layerParams + 11 * 4 + 8 * 6 });
  // Rows this short are one group each.
  expect(under("mxfp4")).toEqual({
    routedExperts: 2304 / 2 + 6 * (16 + 16 + 8),
    other: 3200 + 2 * layerParams,
  });
});

test.skipIf(!existsSync(configs)).each([
  ["DeepSeek-V3", 671],
  ["DeepSeek-V2-Lite", 15.7],
  ["Qwen3-8B", 8.2],
  ["Qwen3-30B-A3B", 30.5],
  ["Qwen3-235B-A22B", 235],
  ["Qwen3.5-35B-A3B", 35],
  ["Mixtral-8x7B-v0.1", 46.7],
  ["gpt-oss-120b", 117],
  ["Llama-4-Maverick-17B-128E-Instruct", 400],
  ["DBRX", 132],
])("%s has its published %d billion weights, within 2%%", async (name, billions) => {
  const shape = await loadModel(fileURLToPath(new URL(name, configs)));
  expect(Math.abs(total(shape) / 1e9 / billions - 1)).toBeLessThan(0.02);
});

const newer = new URL("../newer-model-configs/", configs);
test.skipIf(!existsSync(newer)).each([
  // 227.1 billion experts' weights and 6.7 billion of attention at 4.5 bits, and 1.3 billion others at 16.
  ["Qwen3-235B-A22B-NVFP4", 134.1],
  ["Qwen3-235B-A22B-NVFP4/config.json", 134.1],
  // 32.8 billion at 4.5 bits, 1.3 billion at 8, and 0.5 billion at 16.
  ["Qwen3.6-35B-A3B-NVFP4", 20.8],
])("%s takes %d GB", async (name, gigabytes) => {
  const { routedExperts, other } = weightBytes(await loadModel(fileURLToPath(new URL(name, newer))));
  expect((routedExperts + other) / 1e9).toBeCloseTo(gigabytes, 1);
});

test("a layout that is not supported can be read roughly, but a broken config cannot", async () => {
  const file = (config) => join(scratchFolder({ "config.json": JSON.stringify(config) }), "config.json");
  const novel = file({ text_config: { ...moe, num_kv_shared_layers: 1, qk_rope_head_dim: 2 } });
  await expect(loadModel(novel)).rejects.toMatchObject({ code: "unsupported-layout" });
  expect(await loadModel(novel, { rough: true })).toMatchObject({ routedExperts: 6, knownFamily: false });
  expect(await loadModel(file(moe), { rough: true })).toEqual(parseModelConfig(moe));
  await expect(loadModel(file({}), { rough: true })).rejects.toMatchObject({ code: "missing-key" });
});

test("a GPU is found by any spelling of its name", () => {
  const names = ["NVIDIA GeForce RTX 4090", "4090", "H200", "h20", "rtx_pro_6000", "a100", ""];
  expect(names.map((name) => findGpuSheet(name)?.name)).toEqual([
    "rtx-4090",
    "rtx-4090",
    "h200",
    "h20",
    "rtx-pro-6000",
    "a100-80gb",
    undefined,
  ]);
});
