import { Histogram } from "@llmkit/stats";
import { expect, test } from "vitest";
import { buildCase, Distribution } from "./index.js";

const metrics = {
  rate: { unit: "tokens/s", better: "higher", overRepeats: "median", overRanks: "rate" },
  failed: { unit: "requests", overRepeats: "sum", overRanks: "sum" },
  p90: { unit: "ms", overRepeats: "median", overRanks: "histogram", distribution: "latency", percentile: 90 },
};

function measurement(values, latencies = [], complete = true) {
  const latency = new Distribution();
  for (const value of latencies) latency.record(value);
  return { startedAt: new Date(0), durationS: 1, complete, values, distributions: { latency } };
}

const build = (measurements, plannedRepeats) =>
  buildCase({
    name: "a",
    source: "measured",
    params: {},
    settings: {},
    metrics,
    measurements,
    plannedRepeats,
  });
const upTo = (count) => Array.from({ length: count }, (_, i) => i + 1);

test("rates take the median and failures add up", () => {
  const built = build([1002, 1031, 1010].map((rate, i) => measurement({ rate, failed: i === 1 ? 4 : 0 })));
  expect(built.case.metrics.rate).toMatchObject({ value: 1010, runs: [1002, 1031, 1010] });
  expect(built.case.metrics.failed).toMatchObject({ value: 4, runs: [0, 4, 0] });
  expect(built.case.complete).toBe(true);
});

test("an undefined metric is left out", () => {
  expect(Object.keys(build([measurement({ rate: NaN, failed: 0 })]).case.metrics)).toEqual(["failed"]);
});

test("a repeat that was cut short counts in sums, and in medians only when alone", () => {
  const cut = measurement({ rate: 1, failed: 2 }, [], false);
  const both = build([measurement({ rate: 100, failed: 0 }), cut]).case;
  expect([both.complete, both.metrics.rate.value, both.metrics.failed.value]).toEqual([false, 100, 2]);
  expect(build([cut]).case.metrics.rate.value).toBe(1);
});

test("missing repeats make a case incomplete", () => {
  expect(build([measurement({})], 2).case.complete).toBe(false);
  expect(build([]).case.complete).toBe(false);
});

test("a percentile is exact, and warned of without a sample beyond it", () => {
  const enough = build([measurement({}, upTo(10))]);
  expect([enough.case.metrics.p90.value, enough.warnings]).toEqual([9.1, []]);
  expect(Histogram.fromJSON(enough.case.repeats[0].distributions.latency).sum).toBe(55);
  expect(build([measurement({}, upTo(9))]).warnings).toEqual([
    {
      code: "few-samples",
      severity: "note",
      case: "a",
      message: "too few samples for p90 (9 of the 10 needed)",
    },
  ]);
});

test("a long run's percentile is within 0.1%", () => {
  const { value } = build([measurement({}, upTo(200_001))]).case.metrics.p90;
  expect(Math.abs(value / 180_001 - 1)).toBeLessThanOrEqual(0.001);
});

test("runs say which repeats they are from, when some repeat has none", () => {
  const { metrics } = build([5, undefined, 7].map((rate) => measurement({ rate, failed: 0 }))).case;
  expect([metrics.rate.runRepeats, metrics.failed.runRepeats]).toEqual([[0, 2], undefined]);
});
