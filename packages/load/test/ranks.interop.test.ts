import { buildCase, servingMetrics } from "@llmkit/results";
import { expect, test } from "vitest";
import { Tally } from "../src/metrics/tally.js";
import { measure } from "./measure-ranks.js";

const random = { randomInputLen: 64, randomOutputLen: 16 };

test("every merged figure is what one process would make of the same requests", async () => {
  // Replies of a few ms would be read in bursts on a busy machine, and a rank would then leave out its goodput.
  const tpotMs = 10;
  const limits = { ttftMs: 1000, tpotMs };
  const options = { ...random, ...limits, randomRangeRatio: 0.5, numPrompts: 90, requestRate: 40 };
  const { result, records } = await measure(3, options, {
    tpotMs,
    faults: [{ kind: "http-error", status: 503, every: 7 }],
  });

  const tally = new Tally(limits);
  const origin = Math.min(...records.map((each) => each.sentAtMonotonicMs - each.sentAtMs));
  for (const record of records) {
    const sentAtMs = record.sentAtMonotonicMs - origin;
    tally.add({ ...record, sentAtMs, endedAtMs: sentAtMs + record.endedAtMs - record.sentAtMs }, {});
  }
  const measurements = [{ ...tally.figures(), startedAt: new Date(), complete: true }];
  const expected = buildCase({ ...result, metrics: servingMetrics, measurements }).case.metrics;
  expect(expected.failed_requests.value).toBeGreaterThan(0);
  expect(Object.keys(expected).length).toBeGreaterThan(40);
  for (const [name, { value, overRanks }] of Object.entries(expected)) {
    // Start times are stamped in whole milliseconds, and seconds begin a moment apart in each rank.
    const allowed = { histogram: 0.0011, rate: 0.01, span: 0.01, peak: 0.1 }[overRanks as string] ?? 1e-9;
    expect(Math.abs(result.metrics[name].value - value), name).toBeLessThanOrEqual(allowed * value + 1e-9);
  }
  expect(result.metrics.peak_concurrency).toBeUndefined();
});

test.each([
  { ...random, numTurns: 2 },
  {
    datasetName: "generated-shared-prefix",
    gspNumGroups: 2,
    gspPromptsPerGroup: 8,
    gspSystemPromptLen: 64,
    gspOutputLen: 9,
    gspRangeRatio: 0.5,
  },
] as const)("ranks send between them what one process sends (%#)", async (workload) => {
  const options = { ...workload, numPrompts: 16, maxConcurrency: 5 };
  const alone = await measure(1, options);
  const together = await measure(2, options);
  const lengths = ({ records }: typeof alone) =>
    records.map((each) => `${each.inputTokens} ${each.outputTokens}`).sort();
  expect(lengths(together)).toEqual(lengths(alone));
  expect(new Set(together.records.map(({ id }) => id)).size).toBe(together.records.length);
  expect(together.result.params).toEqual(alone.result.params);
  expect(together.result.metrics.peak_concurrency.value).toBe(5);
  expect(together.stats.peakActive).toBeLessThanOrEqual(5);
});

test.each([
  [{ maxConcurrency: [1, 4] }, "maxConcurrency must be at least the 2 ranks, got 1"],
  [{ numPrompts: 1 }, "numPrompts must give each of the 2 ranks a request"],
  [{ searchRate: true }, "searchRate applies to one process"],
])("refuses %j, which cannot be split", async (options, message) => {
  await expect(measure(2, { ...random, ...options })).rejects.toThrow(message);
});
