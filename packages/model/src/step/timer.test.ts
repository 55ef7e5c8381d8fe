import { expect, test } from "vitest";
import { byteAMillisecond, idealStep } from "../../test/gpus.js";
import { findGpuSheet, parseModelConfig, roofline } from "../index.js";

const base = {
  hidden_size: 1000,
  num_hidden_layers: 2,
  num_attention_heads: 4,
  vocab_size: 1000,
  intermediate_size: 2000,
};
const denseConfig = { ...base, model_type: "llama", num_key_value_heads: 2 };
const dense = parseModelConfig(denseConfig);
const moe = parseModelConfig({
  ...denseConfig,
  model_type: "mixtral",
  num_local_experts: 8,
  num_experts_per_tok: 2,
});
const mlaConfig = { ...base, kv_lora_rank: 512, qk_rope_head_dim: 64 };
/** It reads for free, and computes a 16-bit FLOP in a millisecond. */
const computing = {
  ...byteAMillisecond,
  bandwidthBytesPerS: 1e30,
  flops: 1000,
  fp8Flops: 2000,
  fp4Flops: 4000,
};
const tenRequests = { decodes: 10, decodeContext: 1000 };
const prompt = { decodes: 0, prefillTokens: 10_000, prefillContext: 5000 };
const near = (value) => expect.closeTo(value, -Math.log10(value) + 6);

test("a step reads the layers, the output table and each request's cache once", () => {
  // Attention has 3M weights a layer, the MLP 6M and the output 1M; a token's cache is 4,000 bytes.
  expect(idealStep(dense, tenRequests)).toMatchObject({
    dense: near(38e6),
    attention: near(40e6),
    experts: 0,
  });
  const smaller = { weightDtype: "fp8", kvDtype: "fp8" };
  expect(idealStep(dense, tenRequests, smaller)).toMatchObject({ dense: near(20e6), attention: near(20e6) });
  expect(roofline(dense, { gpu: byteAMillisecond, ...smaller }).kvTokens).toBe(
    Math.floor((0.9 * 2 ** 34 - 22e6 - 2 ** 31) / 2000),
  );
});

test("one request reads only its experts, many read them all, and uneven routing reads fewer", () => {
  const megabytes = (decodes, constants) => idealStep(moe, { decodes }, {}, constants).experts / 1e6;
  expect([megabytes(1), megabytes(1, { routingShape: 1 }), megabytes(200)]).toEqual([
    near(48),
    near(48),
    near(192),
  ]);
  expect(megabytes(5, { routingShape: 1 })).toEqual(near(192 * (1 - 0.75 / 2)));
});

test("with whole experts on each GPU, a small batch waits for the busiest", () => {
  const expertsMs = (decodes, expertParallel) =>
    idealStep(moe, { decodes }, { gpus: 4, expertParallel }, { expertImbalance: 1 }).experts;
  expect(expertsMs(1, 4)).toBeGreaterThan(2 * expertsMs(1, 1));
  expect(expertsMs(500, 4)).toEqual(near(expertsMs(500, 1)));
});

test("latent attention's cache is copied by tensor parallelism, and split by attention DP", () => {
  const mla = parseModelConfig(mlaConfig);
  const cacheMs = (options) =>
    roofline(mla, { gpu: byteAMillisecond, ...options }).decodeMs(8, 1000) -
    roofline(mla, { gpu: byteAMillisecond, ...options }).decodeMs(8, 0);
  expect([cacheMs({ gpus: 4 }), cacheMs({ gpus: 4, attentionDp: 4 })]).toEqual([
    near(cacheMs({})),
    near(cacheMs({}) / 4),
  ]);
});

test("sparse attention reads the tokens that it chose, and the indexer's key of every token", () => {
  const sparse = parseModelConfig({
    ...mlaConfig,
    index_head_dim: 128,
    index_topk: 100,
    indexer_types: ["full", "shared"],
  });
  expect(idealStep(sparse, { decodeContext: 10_000 }).attention).toEqual(near(2 * 100 * 1152 + 10_000 * 132));
});

test("a prefill is bound by its FLOPs, of which attention's grow with the square", () => {
  expect(idealStep(dense, prompt, { gpu: computing })).toMatchObject({
    dense: near(2 * 10_000 * 18e6),
    attention: near(2 * 2 * 4 * 500 * (10_000 ** 2 / 2)),
  });
});

test.each([
  ["fp8", {}, 2],
  ["fp8", { fp8Flops: undefined }, 1],
  ["nvfp4", {}, 4],
  ["nvfp4", { fp4Flops: undefined }, 1],
  ["nvfp4", { architecture: "cdna4" }, 1],
  ["mxfp4", {}, 2],
  ["int4", {}, 1],
])("%s weights on a GPU with %j are multiplied %i times as fast", (weightDtype, sheet, speedUp) => {
  const { dense: ms } = idealStep(dense, prompt, { gpu: { ...computing, ...sheet }, weightDtype });
  expect(ms).toEqual(near((2 * 10_000 * 18e6) / speedUp));
});

test("each block's all-reduce goes over the link, or over the network beyond it", () => {
  const gpu = { ...computing, linkBytesPerS: 500e9, linkedGpus: 2 };
  const hiddenBytes = 4 * 10_000 * 2000;
  expect(idealStep(dense, prompt, { gpu, gpus: 2 }).collectives).toEqual(near(hiddenBytes / 500e6));
  expect(idealStep(dense, prompt, { gpu, gpus: 4 }).collectives).toEqual(near((1.5 * hiddenBytes) / 50e6));
});

test("a short prefill waits for its kernels' launches, and a decode step does not", () => {
  const options = { gpu: { ...byteAMillisecond, bandwidthBytesPerS: 1e30 } };
  const hostMs = (work) => idealStep(dense, work, options, { launchUs: 1000 }).host;
  expect([hostMs({ prefillTokens: 1 }), hostMs({})]).toEqual([near(4), 0]);
});

test.each([
  [dense, { gpus: 3, attentionDp: 2 }, "does not divide 3 GPUs"],
  [dense, { gpus: 2, expertParallel: 2 }, "a model that has no experts"],
  [moe, { gpus: 16, attentionDp: 4, expertParallel: 16 }, "the model's 8 experts"],
])("sizes that do not divide are refused", (shape, options, message) => {
  expect(() => roofline(shape, { gpu: findGpuSheet("h200"), ...options })).toThrow(message);
});
