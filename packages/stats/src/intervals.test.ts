import fc from "fast-check";
import { expect, test } from "vitest";
import { meanInterval, percentileInterval, proportionInterval } from "./intervals.js";

test("the mean's interval uses Student's t", () => {
  // With one degree of freedom t is Cauchy, whose quantile is a tangent.
  const { estimate, low, high } = meanInterval([0, 2]);
  expect(estimate).toBe(1);
  expect(high - 1).toBeCloseTo(Math.tan(Math.PI * 0.475), 10);
  expect(1 - low).toBeCloseTo(high - 1, 12);
});

test("one value gives no interval for the mean", () => {
  expect(() => meanInterval([1])).toThrow(expect.objectContaining({ code: "too-few-samples" }));
});

test("a percentile's interval is open where samples are too few", () => {
  const values = Array.from({ length: 100 }, (_, i) => i + 1);
  expect(percentileInterval(values, 50)).toMatchObject({ estimate: 50.5, low: 40, high: 61 });
  expect(percentileInterval(values, 99).high).toBe(Infinity);
  expect(percentileInterval([1, 2, 3], 50)).toMatchObject({ low: -Infinity, high: Infinity });
});

test("no events in n trials bounds the rate at 1 - 0.025^(1/n)", () => {
  const { low, high } = proportionInterval(0, 100);
  expect(low).toBe(0);
  expect(high).toBeCloseTo(1 - 0.025 ** 0.01, 12);
});

test("intervals cover the truth about as often as they claim", () => {
  const uniform = fc.sample(fc.noBias(fc.integer({ min: 0, max: 1e9 })), { seed: 3, numRuns: 60000 });
  const draws = Array.from({ length: 2000 }, (_, i) =>
    uniform.slice(i * 30, i * 30 + 30).map((v) => v / 1e9),
  );
  const coverage = (interval, truth) =>
    draws.map(interval).filter(({ low, high }) => low <= truth && truth <= high).length / draws.length;
  expect(Math.abs(coverage((draw) => meanInterval(draw), 0.5) - 0.95)).toBeLessThan(0.015);
  expect(Math.abs(coverage((draw) => percentileInterval(draw, 50), 0.5) - 0.957)).toBeLessThan(0.015);
});

test.each([0, 1, 95, NaN])("refuses confidence %d", (confidence) => {
  expect(() => meanInterval([1, 2], { confidence })).toThrow(/confidence/);
});

test.each([
  [1, 0],
  [3, 2],
  [-1, 2],
  [0.5, 2],
])("refuses %d events in %d trials", (events, trials) => {
  expect(() => proportionInterval(events, trials)).toThrow(
    expect.objectContaining({ code: "invalid-argument" }),
  );
});
