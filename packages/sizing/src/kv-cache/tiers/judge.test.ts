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

test("a disk of no stated size holds every hit, and the verdict names the size that would last", async () => {
  const result = await judge({ storage: await storageResult({}) });
  expect(result.kvCache.deployment.tiers[1].capacityBytes).toBe(200 * GIB);
  expect(verdictOf(result, "disk")).toMatchObject({
    isWorthHaving: true,
    reason: expect.stringContaining("need 14.1 TiB of such drives"),
  });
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
