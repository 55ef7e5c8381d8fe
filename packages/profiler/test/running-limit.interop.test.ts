import { expect, test } from "vitest";
import { runProfile, sizeDeployment } from "../src/index.js";
import { readTable } from "../src/profile/read.js";
import { gatewayTo } from "./gateway.js";
import { codesOf, rowsOf, served, servedSilently } from "./harness.js";

const SWEEP_MS = 300_000;
const both = { sweep: "both", prefillGranularity: 3, osl: 16 };
const load = { requestRate: 20, isl: 200, osl: 16, ttftMs: 1e5, itlMs: 1e4 };

test("a running limit that the server does not state is found, stored and planned for", {
  timeout: SWEEP_MS,
}, async () => {
  const { server, options } = await servedSilently({ maxRunning: 2, kvTokens: 40_000 });
  const result = await runProfile({ ...options, ...both, maxKvTokens: 40_000 });
  expect([result.error, rowsOf(result)]).toEqual([undefined, { 100: [1, 2], 592: [1, 2] }]);
  expect(result.profile).toMatchObject({ maxRunningRequests: 2, foundRunningLimit: true });
  expect((await readTable(options.workDir, "decode")).metadata.maxRunningRequests).toBe(2);
  // The queue of 344 requests was abandoned, and is not running still.
  expect(server.stats().active).toBe(0);

  // Two at a time, at over 30 ms a step, are at most 4.4 requests a second.
  const { sizing } = await sizeDeployment({ ...load, workDir: options.workDir });
  expect(sizing.maxBatch).toBe(2);
  expect(sizing.colocated.replicas).toBeGreaterThanOrEqual(5);
});

test("an adaptive sweep keeps within the limit too", { timeout: SWEEP_MS }, async () => {
  const { options } = await servedSilently({ maxRunning: 3 });
  const result = await runProfile({ ...options, osl: 16, maxKvTokens: 2000, maxPoints: 6 });
  expect([rowsOf(result), result.profile.maxRunningRequests]).toEqual([{ 100: [1, 3], 592: [1, 3] }, 3]);
});

test("a KV pool that is smaller than stated limits long requests, and not short ones", {
  timeout: SWEEP_MS,
}, async () => {
  const { options } = await servedSilently({ kvTokens: 1280 });
  const result = await runProfile({ ...options, ...both, maxKvTokens: 4000 });
  expect([rowsOf(result), result.profile.maxRunningRequests]).toEqual([
    { 100: [1, 11], 592: [1, 2] },
    undefined,
  ]);
  const batchAt = async (isl) =>
    (await sizeDeployment({ ...load, isl, workDir: options.workDir })).sizing.maxBatch;
  expect([await batchAt(100), await batchAt(260), await batchAt(592)]).toEqual([11, 4, 2]);
});

test("requests that a slow prefill keeps apart are no limit, and no point claims them", {
  timeout: SWEEP_MS,
}, async () => {
  const { server, options } = await served({ kvTokens: 330 });
  const baseUrl = await gatewayTo(server.url, { admitMs: 700 });
  const result = await runProfile({ ...options, baseUrl, maxContextLength: 200 });
  expect(rowsOf(result)).toEqual({ 100: [1], 146: [1] });
  expect([result.profile.maxRunningRequests, result.profile.kvLimits]).toEqual([undefined, undefined]);
  expect(result.profile.doubts).toContain("no-overlap");
});

test.each(["decode", "prefill"])(
  "a %s sweep through a gateway that buffers gives no figure",
  { timeout: SWEEP_MS },
  async (sweep) => {
    const { server, options } = await served({ tpotMs: 10, kvTokens: 250, contextLength: 250 });
    const baseUrl = await gatewayTo(server.url, { buffers: true });
    const result = await runProfile({ ...options, baseUrl, sweep, prefillGranularity: 3 });
    expect([result.error.code, result.profile.files]).toEqual(["failed-points", []]);
    expect(result.cases.flatMap(({ metrics }) => Object.keys(metrics))).toEqual([]);
    expect([codesOf(result).at(-1), result.warnings.at(-1).message]).toEqual([
      "failed-point",
      expect.stringContaining("a proxy may be buffering"),
    ]);
  },
);
