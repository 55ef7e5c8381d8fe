import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { safetensorsFile } from "../../test/checkpoints.js";
import { idealStep } from "../../test/gpus.js";
import { loadModel, weightBytes } from "../index.js";

const config = {
  model_type: "qwen3_moe",
  hidden_size: 8,
  vocab_size: 100,
  num_hidden_layers: 2,
  num_attention_heads: 2,
  num_key_value_heads: 2,
  num_experts: 2,
  num_experts_per_tok: 2,
  moe_intermediate_size: 16,
};
// Each size is a power of two, so a sum shows which tensors it holds.
const first = {
  "model.embed_tokens.weight": 1,
  "model.layers.0.self_attn.q_proj.qweight": 2,
  "model.layers.0.mlp.experts.0.up_proj.weight_packed": 4,
  "model.layers.0.mlp.shared_experts.up_proj.weight": 8,
};
const second = {
  "model.layers.1.mlp.experts.gate_up_proj_scales": 16,
  "lm_head.weight": 32,
  "model.visual.blocks.5.attn.qkv.weight": 64,
  "model.layers.2.mlp.experts.0.up_proj.weight": 128,
  "mtp.layers.0.mlp.experts.0.up_proj.weight": 256,
};
const FIRST = "model-00001-of-00002.safetensors";
const SECOND = "model-00002-of-00002.safetensors";
const INDEX = "model.safetensors.index.json";
const whole = safetensorsFile({ ...first, ...second });
const shards = { [FIRST]: safetensorsFile(first), [SECOND]: safetensorsFile(second) };
const index = { [INDEX]: JSON.stringify({ weight_map: { a: FIRST, b: SECOND } }) };
const expected = { routedExperts: 4 + 16, other: 1 + 2 + 8 + 32 + 64 };

const folderWith = (files: object, changes = {}) =>
  scratchFolder({ "config.json": JSON.stringify({ ...config, ...changes }), ...files });

test.each([
  ["one file", { "model.safetensors": whole }],
  ["one file beside an old index", { "model.safetensors": whole, ...index }],
  ["shards", { ...shards, ...index }],
  ["shards without an index", shards],
  ["shards beside a consolidated copy", { ...shards, ...index, "consolidated.safetensors": whole }],
  ["shards beside an adapter", { ...shards, ...index, "adapter_model.safetensors": whole }],
  ["a consolidated file alone", { "consolidated.safetensors": whole, ...index }],
])("the headers of %s give the size, without speculative layers", async (_, files) => {
  const folder = folderWith(files);
  expect(weightBytes(await loadModel(folder))).toEqual(expected);
  expect(weightBytes(await loadModel(join(folder, "config.json")))).toEqual(expected);
});

test.each([
  ["a missing shard", { [SECOND]: whole, ...index }],
  ["a missing shard and no index", { [SECOND]: whole }],
  ["a shard that is cut short", { ...shards, ...index, [SECOND]: shards[SECOND].subarray(0, -1) }],
  ["a Git LFS pointer", { ...shards, ...index, [SECOND]: "version https://git-lfs.github.com/spec/v1\n" }],
  ["a broken index", { ...shards, [INDEX]: "{" }],
  ["a file that lacks a layer", { "model.safetensors": shards[FIRST] }],
])("with %s, the config gives the size", async (_, files) => {
  expect(await loadModel(folderWith(files))).toEqual(await loadModel(folderWith({})));
});

test("another config in the folder is not given its weights", async () => {
  const folder = folderWith({ "model.safetensors": whole, "draft.json": JSON.stringify(config) });
  expect((await loadModel(join(folder, "draft.json"))).weights.source).toBe("config");
});

test("headers give the size of a format that is not known", async () => {
  const folder = folderWith(shards, { quantization_config: { quant_method: "hqq" } });
  expect(weightBytes(await loadModel(folder))).toEqual(expected);
});

test("a tied table is held once, and a step reads neither a tower nor an untied input table", async () => {
  const untied = await loadModel(folderWith(shards));
  const tied = await loadModel(folderWith(shards, { tie_word_embeddings: true }));
  const readBytes = (shape) => idealStep(shape).dense + idealStep(shape).experts;
  expect(readBytes(untied)).toBeCloseTo(2 + 4 + 8 + 16 + 32, 6);
  expect(readBytes(tied)).toBeCloseTo(1 + 2 + 4 + 8 + 16, 6);
  expect(weightBytes(untied).other - weightBytes(tied).other).toBe(32);
});
