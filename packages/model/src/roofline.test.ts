import { expect, test } from "vitest";
import { findGpuSheet, parseModelConfig, roofline } from "./index.js";

// 1 GB/s is reached, and compute is free, so a millisecond is a megabyte.
const gpu = {
  name: "g",
  memoryBytes: 2 ** 34,
  bandwidthBytesPerS: 1e9 / 0.85,
  flops: 1e30,
  linkBytesPerS: 1e30,
};
const base = {
  hidden_size: 1000,
  num_hidden_layers: 2,
  num_attention_heads: 4,
  vocab_size: 1000,
  intermediate_size: 2000,
};
const dense = parseModelConfig({ ...base, model_type: "llama", num_key_value_heads: 2 });
const moe = parseModelConfig({
  ...base,
  model_type: "mixtral",
  num_key_value_heads: 2,
  num_local_experts: 8,
  num_experts_per_tok: 2,
});
const mla = parseModelConfig({ ...base, kv_lora_rank: 512, qk_rope_head_dim: 64 });
const FIXED_MS = 0.6;

test("a step reads the layers, the output table and each request's cache once", () => {
  // Attention has 3M weights a layer, the MLP 6M and the output 1M; a token's cache is 4,000 bytes.
  expect(roofline(dense, { gpu }).decodeMs(10, 1000)).toBeCloseTo(38 + 40 + 0.15 + FIXED_MS, 6);
  const smaller = roofline(dense, { gpu, weightDtype: "fp8", kvDtype: "fp8" });
  expect(smaller.decodeMs(10, 1000)).toBeCloseTo(20 + 20 + 0.15 + FIXED_MS, 6);
  expect(smaller.kvTokens).toBe(Math.floor((0.9 * 2 ** 34 - 22e6 - 2 ** 31) / 2000));
});

test("one request reads only its experts, and many read them all", () => {
  const line = roofline(moe, { gpu });
  const expertsMs = (batch) => line.decodeMs(batch, 0) - 14.032 - FIXED_MS - 0.015 * batch;
  expect([1, 2, 200].map((batch) => Number(expertsMs(batch).toFixed(3)))).toEqual([48, 84, 192]);
});

test("latent attention's cache is copied by tensor parallelism, and split by attention DP", () => {
  const cacheMs = (options) => {
    const line = roofline(mla, { gpu, ...options });
    return Number((line.decodeMs(8, 1000) - line.decodeMs(8, 0)).toFixed(3));
  };
  expect([cacheMs({}), cacheMs({ gpus: 4 }), cacheMs({ gpus: 4, attentionDp: 4 })]).toEqual([
    18.432, 18.432, 4.608,
  ]);
});

test("a prefill is bound by its FLOPs, of which attention's grow with the square", () => {
  const line = roofline(dense, { gpu: { ...gpu, bandwidthBytesPerS: 1e30, flops: 1e12 / 0.6 } });
  const flops = 2 * (10_000 * 18e6 + 1e6) + 2 * 2 * 4 * 500 * (10_000 ** 2 / 2);
  expect(line.prefillMs(10_000)).toBeCloseTo(flops / 1e9 + FIXED_MS + 10, 6);
});

test("GPUs that the ranks do not divide are refused", () => {
  expect(() => roofline(dense, { gpu: findGpuSheet("h200"), gpus: 3, attentionDp: 2 })).toThrow(
    "does not divide",
  );
});
