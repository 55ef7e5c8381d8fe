import { join } from "node:path";
import { GIB, sum, uniformAt } from "@llmkit/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { codesOf, cyclicRows, sizeRows, TOKEN_BYTES } from "../../test/kv-cache.js";
import { deepseekV3, qwen32b } from "../../test/models.js";
import { plainLruHits, type TraceRow } from "../../test/plain-lru.js";
import { sizeKvCache } from "./run.js";

const row = (hash_ids: number[], input_length = 4 * hash_ids.length, output_length = 1): TraceRow => ({
  timestamp: 0,
  input_length,
  output_length,
  hash_ids,
});

/** The tokens that hit in caches of these many tokens, with blocks of 4. */
async function hitsOf(rows: TraceRow[], capacities: number[]): Promise<number[]> {
  const capacityBytes = capacities.map((tokens) => tokens * TOKEN_BYTES);
  const { cases, kvCache } = await sizeRows(rows, { capacityBytes, traceBlockSize: 4 });
  return cases.map(({ metrics }) => Math.round(metrics.hit_rate.value * kvCache.trace.promptTokens));
}

test("a prefix's tail is evicted before its head", async () => {
  expect(await hitsOf([row([1, 2, 3]), row([4]), row([1, 2, 3])], [4, 8, 12, 15, 16])).toEqual([
    0, 4, 8, 8, 12,
  ]);
});

test("a request that is larger than the cache leaves its head there", async () => {
  expect(await hitsOf([row([1, 2, 3, 4]), row([1, 2, 3, 4])], [3, 9, 16])).toEqual([0, 8, 16]);
});

test("a partial last block takes, and gives, only its own tokens", async () => {
  expect(await hitsOf([row([1, 2], 5), row([1, 2], 5)], [4, 5])).toEqual([4, 5]);
  expect(await hitsOf([row([1, 2], 5), row([1, 2, 3], 12)], [100])).toEqual([5]);
});

test("a reply, and the part of a prompt that has no hash, take room and never hit", async () => {
  expect(await hitsOf([row([1]), row([2], 6, 4), row([1])], [12, 13])).toEqual([0, 4]);
  expect(await hitsOf([row([1], 7), row([1], 7)], [100])).toEqual([4]);
});

test("a block that follows another prefix is another block", async () => {
  expect(await hitsOf([row([1, 2]), row([3]), row([3, 2])], [100])).toEqual([4]);
});

test("every capacity gives the hits of a plain LRU simulation", async () => {
  const rows = fc
    .record({
      hashes: fc.array(fc.nat(2), { minLength: 1, maxLength: 5 }),
      lastTokens: fc.integer({ min: 1, max: 7 }),
      output: fc.nat(6),
    })
    .map(({ hashes, lastTokens, output }) => row(hashes, 4 * (hashes.length - 1) + lastTokens, output));
  const capacities = Array.from({ length: 120 }, (_, index) => index + 1);
  const property = fc.asyncProperty(
    fc.array(rows, { minLength: 1, maxLength: 40, size: "max" }),
    async (trace) => {
      const expected = capacities.map((tokens) => sum(plainLruHits(trace, 4, tokens)));
      expect(await hitsOf(trace, capacities)).toEqual(expected);
    },
  );
  await fc.assert(property, { numRuns: 80 });
});

test("so does a trace that outgrows the first tables", async () => {
  const rows = Array.from({ length: 6000 }, (_, index) => {
    const blocks = Math.ceil(8 * uniformAt(1, index));
    return row([Math.floor(3000 * uniformAt(2, index) ** 2), ...Array(blocks).fill(0)]);
  });
  const capacities = [1000, 20_000, 1e6];
  expect(await hitsOf(rows, capacities)).toEqual(
    capacities.map((tokens) => sum(plainLruHits(rows, 4, tokens))),
  );
});

test("the default curve ends at the ceiling, and the knee is the smallest cache with 90% of its hits", async () => {
  // Nine short prompts come back at once, and a tenth only after a long one.
  const soon = Array.from({ length: 9 }, (_, id) => [row([id]), row([id])]).flat();
  const { cases, kvCache } = await sizeRows([...soon, row([99], 400), row([0])], { traceBlockSize: 4 });
  expect(kvCache.knee).toEqual({ capacityBytes: 4 * TOKEN_BYTES, hitRate: 36 / 476 });
  expect(kvCache.ceiling).toEqual({ capacityBytes: 436 * TOKEN_BYTES, hitRate: 40 / 476 });
  expect(cases.map(({ name }) => name)).toEqual(
    [1, 2, 4, 8, 16, 32, 64, 128].map((mib) => `capacity=${mib}MiB`),
  );
  expect(cases.at(-1)).toMatchObject({ source: "simulated", metrics: { hit_rate: { value: 40 / 476 } } });
});

test("a trace that repeats nothing has no hits, no knee and no ceiling", async () => {
  const { cases, kvCache } = await sizeRows(cyclicRows({ rounds: 1 }));
  expect([kvCache.knee, kvCache.ceiling]).toEqual([undefined, undefined]);
  expect(new Set(cases.map(({ metrics }) => metrics.hit_rate.value))).toEqual(new Set([0]));
});

test("the KV dtype and MLA set the bytes of the ceiling", async () => {
  const ceilingOf = async (options) => (await sizeRows(cyclicRows(), options)).kvCache.ceiling.capacityBytes;
  expect(await ceilingOf({})).toBe(200 * GIB);
  expect(await ceilingOf({ kvDtype: "fp8" })).toBe(100 * GIB);
  expect(await ceilingOf({ config: deepseekV3 })).toBe(100 * 8192 * 70_272);
});

test("sliding layers are stored whole, and a linear state takes room and makes the hits a bound", async () => {
  const layer_types = Array.from({ length: 64 }, (_, at) =>
    at % 2 ? "full_attention" : "sliding_attention",
  );
  const config = { ...qwen32b, layer_types, use_sliding_window: true, sliding_window: 128 };
  const sliding = await sizeRows(cyclicRows(), { config });
  expect(sliding.kvCache.ceiling.capacityBytes).toBe(200 * GIB);
  expect(sliding.warnings.find(({ code }) => code === "sliding-window").message).toContain("2.0 times less");

  const linear = await sizeRows(cyclicRows(), { config: qwenNext });
  expect(linear.kvCache.ceiling.capacityBytes).toBeGreaterThan(
    1.3 * 100 * 8192 * linear.kvCache.bytesPerToken,
  );
  expect(codesOf(linear)).toContain("linear-state");
});

const qwenNext = {
  ...qwen32b,
  model_type: "qwen3_next",
  num_key_value_heads: 2,
  full_attention_interval: 4,
  linear_num_key_heads: 16,
  linear_num_value_heads: 32,
  linear_key_head_dim: 128,
  linear_value_head_dim: 128,
  linear_conv_kernel_dim: 4,
  num_experts: 8,
  num_experts_per_tok: 2,
  moe_intermediate_size: 512,
  shared_expert_intermediate_size: 512,
};

test.each([
  ["azure.csv", "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46.68,374,44\n"],
  [
    "burst.csv",
    "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n5,ChatGPT,472,18,490,Conversation log\n",
  ],
  ["empty.jsonl", JSON.stringify(row([], 900))],
])("%s says nothing of prefixes, which is an error and not a hit rate of 0", async (name, text) => {
  const model = scratchFolder({ "config.json": JSON.stringify(qwen32b), [name]: text });
  await expect(sizeKvCache({ model, trace: join(model, name) })).rejects.toMatchObject({
    code: "bad-trace",
    message: expect.stringContaining("does not say which prompts share a prefix"),
  });
});

test("requests without hashes, a size without its unit and a short trace are named", async () => {
  const result = await sizeRows([row([1], 512), row([1], 512), row([], 512)], { capacityBytes: [64, 65] });
  expect(codesOf(result)).toEqual(["missing-hashes", "tiny-capacity"]);
  expect(codesOf(await sizeRows(cyclicRows()))).toEqual(["short-trace"]);
});

test("sizes that round alike get cases of different names", async () => {
  const { cases } = await sizeRows(cyclicRows(), { capacityBytes: [GIB, GIB + 1, 2 * GIB] });
  expect(cases.map(({ name }) => name)).toEqual([`capacity=${GIB}`, `capacity=${GIB + 1}`, "capacity=2GiB"]);
});
