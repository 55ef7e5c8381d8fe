import { expect, test } from "vitest";
import { run } from "../../test/layer-runs.js";
import { smallModel } from "../../test/layers.js";
import { saturationsOf } from "./saturation.js";

function verdictOf(rateByThreads, cpus, effectiveBatch = 1) {
  const cases = Object.entries(rateByThreads).map(([threads, rate]) => ({
    name: `batch=1 compute-threads=${threads}`,
    params: { computeThreads: Number(threads) },
    settings: {},
    metrics: {
      weights_gb_per_s: { value: rate },
      compute_mean_ms: { value: 1 },
      effective_batch: { value: effectiveBatch },
    },
    repeats: [{ startedAt: "2026-01-01T00:00:00Z" }],
  }));
  const found = saturationsOf({ cases, warnings: [] }, cpus);
  return found.cases[0].metrics.saturating_threads?.value ?? found.warnings[0].message;
}

test("the memory is saturated where more threads on more CPUs gain under a tenth", () => {
  const rates = { 2: 20, 4: 39, 8: 57, 16: 61, 32: 60 };
  expect(verdictOf(rates, 32)).toBe(8);
  expect(verdictOf(rates, 8)).toContain("still grows up to all 8 usable CPUs");
  expect(verdictOf({ 2: 20, 4: 39 }, 32)).toContain("no count between 4 threads and the 32");
  expect(verdictOf(rates, 32, 16)).toContain("arithmetic may be the limit");
});

test("a list of compute threads gives a case for each, and one that compares them", async () => {
  const { cases } = await run({ ...smallModel, numLayers: undefined, batchSize: 1, computeThreads: [2, 1] });
  expect(
    cases.map(({ name, params, settings }) => [name, params.computeThreads, settings.computeThreads]),
  ).toEqual([
    ["batch=1 compute-threads=1", 1, 1],
    ["batch=1 compute-threads=2", 2, 2],
    ["batch=1 saturation", undefined, undefined],
  ]);
  expect(cases[2].tables.threads.map(({ weightsGbPerS }) => weightsGbPerS)).toEqual(
    cases.slice(0, 2).map(({ metrics }) => metrics.weights_gb_per_s.value),
  );
  expect((await run({ ...smallModel, computeThreads: 1 })).cases[0].params).not.toHaveProperty(
    "computeThreads",
  );
});
