import { GIB, MIB, TIB } from "@llmkit/core";
import { findGpuSheet, parseModelConfig, roofline } from "@llmkit/model";
import { expect, test } from "vitest";
import { codesOf, cyclicRows, sizeRows, storageResult, valuesOf } from "../../../test/kv-cache.js";
import { deepseekV3, qwen32b } from "../../../test/models.js";

// The trace sends 100 prompts of 2 GiB four times, one a second. An H200's pool of 63 GiB keeps none until it returns.
const judge = (options, rows = cyclicRows()) => sizeRows(rows, { gpu: "h200", replicas: 1, ...options });
const verdictOf = ({ kvCache }, name: string) =>
  kvCache.deployment.tiers.find((tier) => tier.name === name).verdict;

test("host memory that holds the prompts gives the hits, rates and savings of a sum by hand", async () => {
  const result = await judge({ hostMemoryBytes: 200 * GIB });
  const gpu = valuesOf(result, "tier=gpu");
  const host = valuesOf(result, "tier=host");
  expect(gpu).toMatchObject({ hit_rate: 0, gpus_saved: 0 });
  expect(host).toMatchObject({ hit_rate: 0.75, added_hit_rate: 0.75 });
  expect(host.needed_read_gib_per_s).toBeCloseTo(1.5);
  expect(host.needed_write_gib_per_s).toBeCloseTo(0.5);
  expect(host.peak_read_gib_per_s).toBeCloseTo(2, 1);
  expect(host.peak_write_gib_per_s).toBeCloseTo(2, 1);

  const { prefillMs, kvTokens } = roofline(parseModelConfig(qwen32b), { gpu: findGpuSheet("h200") });
  const loadMs = (1000 * 2 * GIB) / 50e9;
  expect(result.kvCache.deployment.tiers[0].onCurve.capacityBytes).toBe(kvTokens * 256 * 1024);
  expect(gpu.ttft_ms / prefillMs(8192)).toBeCloseTo(1, 1);
  expect(host.ttft_saved_ms / (0.75 * (prefillMs(8192) - prefillMs(1) - loadMs))).toBeCloseTo(1, 1);
  expect(host.gpus_saved / (0.75 * (prefillMs(8192) / 1000))).toBeCloseTo(1, 1);
  expect(verdictOf(result, "host")).toMatchObject({ isWorthHaving: true, problems: [] });
  expect(result.cases.at(-1).source).toBe("estimated");
});

test("a disk serves what host memory is too small for, and its writes are counted in drives a day", async () => {
  const storage = await storageResult({ read: 8, write: 4 });
  const result = await judge({ hostMemoryBytes: 128 * GIB, storage, diskCapacityBytes: 8 * TIB, disks: 2 });
  const disk = valuesOf(result, "tier=disk");
  expect(verdictOf(result, "host").problems).toEqual(["few-hits"]);
  expect(disk.added_hit_rate).toBe(0.75);
  expect(disk.busy_share).toBeCloseTo((1.5 / 8 + 0.5 / 4) / 2);
  expect(disk.drive_writes_per_day).toBeCloseTo((0.5 * 86_400) / (16 * 1024));
  expect(verdictOf(result, "disk").isWorthHaving).toBe(true);
});

test.each([
  ["few-hits", { read: 8 }, { hostMemoryBytes: 200 * GIB, diskCapacityBytes: 100 * TIB }],
  ["slower-than-prefill", { read: 1 }, { requestRate: 0.1 }],
  ["cannot-carry-rates", { write: 0.4 }, {}],
  ["wears-out", {}, { diskCapacityBytes: TIB }],
])("a disk is not worth having: %s", async (problem, speeds, options) => {
  const result = await judge({ storage: await storageResult(speeds), ...options });
  expect(verdictOf(result, "disk")).toEqual({
    isWorthHaving: false,
    problems: [problem],
    reason: expect.stringMatching(/^(It|Loading|At) /),
  });
  const { ttft_saved_ms, gpus_saved } = valuesOf(result, "tier=disk");
  expect([ttft_saved_ms, gpus_saved].includes(undefined)).toBe(problem === "cannot-carry-rates");
});

test.each([
  // Half a GiB a second is 43200 GiB a day, and every hit takes 200 GiB.
  [3, 14_400, "14.1 TiB"],
  [1000, 200, "200 GiB"],
])("a disk of no stated size gives every hit and lasts at a rating of %d", async (rating, gib, size) => {
  const result = await judge({ storage: await storageResult({}), driveWritesPerDay: rating });
  expect(result.kvCache.deployment.tiers[1].capacityBytes / GIB).toBeCloseTo(gib);
  expect(valuesOf(result, "tier=disk").hit_rate).toBe(0.75);
  expect(valuesOf(result, "tier=disk").drive_writes_per_day).toBeCloseTo(43_200 / gib);
  const { isWorthHaving, reason } = verdictOf(result, "disk");
  expect(isWorthHaving).toBe(true);
  expect(reason).toContain(`taken to be ${size}`);
  expect(reason).not.toContain("wears out");
});

test("a fast tier is not called slow because the fixed cost of a step hides short prefills", async () => {
  const rows = cyclicRows({ documents: 2500, blocks: 1, rounds: 2 }).map((row) => ({
    ...row,
    input_length: 128,
  }));
  const options = { engine: "sglang", traceBlockSize: 128, hostMemoryBytes: TIB };
  const fast = await judge(options, rows);
  // Half of the prompts load 32 MiB at 50 GB/s, and their one step takes as long as before.
  expect(valuesOf(fast, "tier=host").ttft_saved_ms).toBeCloseTo((-0.5 * 1000 * 32 * MIB) / 50e9);
  expect(verdictOf(fast, "host")).toMatchObject({
    problems: [],
    reason: expect.stringContaining("saves no TTFT"),
  });
  const slow = await judge({ ...options, hostBytesPerS: GIB }, rows);
  expect(verdictOf(slow, "host").problems).toEqual(["slower-than-prefill"]);
});

test.each([
  [{ rounds: 1 }, /^It adds no hits, since no prompt repeats a prefix\.$/],
  [{ documents: 10 }, /^It adds no hits, since the tiers above it give every hit\./],
])("a disk's size is not blamed where no size would add a hit: %j", async (shape, reason) => {
  const result = await judge(
    { hostMemoryBytes: 100 * TIB, storage: await storageResult({}) },
    cyclicRows(shape),
  );
  expect(verdictOf(result, "disk").reason).toMatch(reason);
});

test("a tier's params have the options of the tiers down to it, and of none below", async () => {
  const options = { hostMemoryBytes: TIB, hostBytesPerS: GIB, disks: 2, diskCapacityBytes: TIB };
  const { cases } = await judge({ ...options, storage: await storageResult({}) });
  const kept = cases.slice(-3).map(({ params }) => Object.keys(options).filter((name) => name in params));
  expect(kept).toEqual([[], ["hostMemoryBytes", "hostBytesPerS"], Object.keys(options)]);
});

test.each(["hostMemoryBytes", "diskCapacityBytes"])("%s without its unit is named", async (option) => {
  const { warnings } = await judge({ storage: await storageResult({}), [option]: 512 });
  expect(warnings.find(({ code }) => code === "tiny-capacity").message).toMatch(/^512 B does not hold/);
});

test("loading saves time for a prompt of the break-even length, and loses it for one token fewer", async () => {
  const storage = await storageResult({ latencyMs: 200 });
  const breakEven = valuesOf(await judge({ storage }), "tier=disk").break_even_tokens;
  const savedAt = async (tokens: number) => {
    const rows = cyclicRows({ documents: 500, blocks: 1, rounds: 2 }).map((row) => ({
      ...row,
      input_length: tokens,
    }));
    return valuesOf(await judge({ storage, traceBlockSize: tokens }, rows), "tier=disk").ttft_saved_ms;
  };
  expect(await savedAt(breakEven)).toBeGreaterThan(0);
  expect(await savedAt(breakEven - 1)).toBeLessThan(0);
  const slow = await judge({ storage: await storageResult({ read: 0.1 }) });
  expect(valuesOf(slow, "tier=disk").break_even_tokens).toBeUndefined();
});

test("tensor-parallel ranks split GQA heads, copy them once there are too few, and share MLA as the engine does", async () => {
  const storage = await storageResult({});
  const copiesOf = async (options) => {
    const { kvCache } = await judge({ hostMemoryBytes: TIB, storage, diskCapacityBytes: TIB, ...options });
    return kvCache.deployment.tiers.map((tier) =>
      Math.round(tier.capacityBytes / tier.onCurve.capacityBytes),
    );
  };
  expect(await copiesOf({ numGpus: 8 })).toEqual([1, 1, 1]);
  expect(await copiesOf({ numGpus: 16 })).toEqual([2, 2, 2]);
  expect(await copiesOf({ config: deepseekV3, numGpus: 8, engine: "vllm" })).toEqual([8, 1, 1]);
  expect(await copiesOf({ config: deepseekV3, numGpus: 8, engine: "sglang" })).toEqual([8, 8, 1]);
  expect(await copiesOf({ config: deepseekV3, numGpus: 8, attentionDpSize: 8 })).toEqual([1, 1, 1]);
});

test("a sliding layer is written whole, and only its window is read back", async () => {
  const layer_types = Array.from({ length: 64 }, (_, at) =>
    at % 2 ? "full_attention" : "sliding_attention",
  );
  const config = { ...qwen32b, layer_types, use_sliding_window: true, sliding_window: 1024 };
  const host = valuesOf(await judge({ config, hostMemoryBytes: TIB }), "tier=host");
  expect(host.needed_write_gib_per_s).toBeCloseTo(0.5);
  expect(host.needed_read_gib_per_s).toBeCloseTo(0.75 * (1 + 1 / 8));
});

test("by default there are just enough replicas to keep up with the prefills", async () => {
  const rows = cyclicRows({ rounds: 1 });
  const result = await judge({ replicas: undefined, requestRate: 10 }, rows);
  const { replicas } = result.kvCache.deployment;
  expect(replicas).toBe(Math.ceil(valuesOf(result, "tier=gpu").prefill_gpus));
  expect(codesOf(result)).not.toContain("too-few-replicas");
  expect(codesOf(await judge({ replicas: replicas - 1, requestRate: 10 }, rows))).toContain(
    "too-few-replicas",
  );
});

test("the default replicas also decode the replies, in batches that fill the pool", async () => {
  const rows = cyclicRows({ rounds: 1 }).map((row) => ({ ...row, output_length: 2001 }));
  const { decodeMs, kvTokens } = roofline(parseModelConfig(qwen32b), { gpu: findGpuSheet("h200") });
  const context = 8192 + 1000;
  const batch = Math.floor(kvTokens / context);
  const decodeReplicas = (10 * 2000 * decodeMs(batch, context)) / batch / 1000;
  const result = await judge({ replicas: undefined, requestRate: 10 }, rows);
  const { replicas } = result.kvCache.deployment;
  expect(decodeReplicas).toBeGreaterThan(10);
  expect(replicas).toBe(Math.ceil(valuesOf(result, "tier=gpu").prefill_gpus + decodeReplicas));
  expect(codesOf(result)).not.toContain("too-few-replicas");
  expect(codesOf(await judge({ replicas: replicas - 1, requestRate: 10 }, rows))).toContain(
    "too-few-replicas",
  );
});

test("prompts that no GPU can hold are counted", async () => {
  const { warnings } = await judge({ gpu: "h100" }, cyclicRows({ documents: 2, blocks: 80 }));
  expect(warnings.find(({ code }) => code === "prompts-do-not-fit").message).toMatch(/^8 of the prompts/);
});

test("of several cases, the device's own with the nearest page and the fastest reads is taken", async () => {
  const storage = await storageResult(
    { name: "cached", read: 40, settings: { direct: false, pageCacheBypassed: false } },
    { name: "small pages", read: 30, params: { pageBytes: MIB } },
    { name: "shallow", read: 2 },
    { name: "deep", read: 6 },
  );
  const { kvCache } = await judge({ storage });
  expect(kvCache.deployment.disk).toMatchObject({ case: "deep", readBytesPerS: 6 * GIB });
});

test.each([
  [{ settings: { direct: false, pageCacheBypassed: false } }, "may have come from memory"],
  [{ settings: { pageCacheBypassed: false } }, "may have come from memory"],
  [{ params: { workload: "mixed" } }, "not timed apart"],
  [{ write: 0 }, "no writes were timed"],
])("the storage case %j is refused", async (each, reason) => {
  await expect(judge({ storage: await storageResult(each) })).rejects.toMatchObject({
    code: "bad-storage",
    option: "storageResult",
    message: expect.stringContaining(reason),
  });
});

test("direct reads that nothing could check, and pages of another size, make the answer inconclusive", async () => {
  const settings = { pageCacheBypassed: false, pageCacheChecked: false };
  const result = await judge({ storage: await storageResult({ settings, params: { pageBytes: MIB } }) });
  expect(codesOf(result)).toEqual(expect.arrayContaining(["disk-cache-unchecked", "disk-page-size"]));
});

test.each([
  [{ gpu: undefined, hostMemoryBytes: GIB }, "hostMemoryBytes", "invalid-option"],
  [{ diskCapacityBytes: GIB }, "diskCapacityBytes", "invalid-option"],
  [{ gpu: "gb10", hostMemoryBytes: GIB }, "hostMemoryBytes", "invalid-option"],
  [{ gpu: "l4" }, "numGpus", "does-not-fit"],
  [{ path: "no-such-folder" }, "path", "bad-storage"],
  [{ storage: "{}" }, "storageResult", "bad-storage"],
])("%j is refused", async (options, option, code) => {
  await expect(judge(options)).rejects.toMatchObject({ option, code });
});

test("a trace without a span of time has no rates", async () => {
  const rows = cyclicRows().map((row) => ({ ...row, timestamp: 0 }));
  await expect(judge({}, rows)).rejects.toThrow("all come at one time");
});
