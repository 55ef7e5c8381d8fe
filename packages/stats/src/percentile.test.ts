import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { percentile, percentiles } from "./percentile.js";
import { summarize } from "./summary.js";

const seed = { seed: 1, numRuns: 500 };
const samples = fc.array(fc.double({ noNaN: true, noDefaultInfinity: true }), {
  minLength: 1,
  maxLength: 60,
});
const percent = fc.double({ min: 0, max: 100, noNaN: true });

describe("percentile", () => {
  test("interpolates between ranks, sorting by value", () => {
    expect(percentiles([10, 9, 100, 1], [0, 25, 50, 100])).toEqual([1, 7, 9.5, 100]);
    expect(percentile(new Set([3, 1, 2]), 50)).toBe(2);
    expect(percentile(new Float32Array([4]), 99)).toBe(4);
  });

  test("floor-index picks sorted[floor(n * p / 100)]", () => {
    const values = Array.from({ length: 100 }, (_, i) => i);
    expect(percentiles(values, [0, 29, 50, 100], { method: "floor-index" })).toEqual([0, 29, 50, 99]);
    expect(summarize([4, 1, 3, 2], { method: "floor-index" })).toMatchObject({ p25: 2, p50: 3, p75: 4 });
  });

  test("leaves its input as it was", () => {
    const typed = new Float64Array([3, 1, 2]);
    percentile(typed, 50);
    expect([...typed]).toEqual([3, 1, 2]);
    expect(percentile(Object.freeze([3, 1, 2]), 50)).toBe(2);
  });

  test("takes infinities at their limit", () => {
    expect(percentiles([1, 2, Infinity], [0, 50, 75, 100])).toEqual([1, 2, Infinity, Infinity]);
    expect(percentile([-1e308, 1e308], 50)).toBe(0);
  });

  test.each([
    [[], 50, "empty-input"],
    [[1, NaN], 50, "invalid-value"],
    [[1, null], 50, "invalid-value"],
    [["1"], 50, "invalid-value"],
    [[-Infinity, Infinity], 50, "invalid-value"],
    [undefined, 50, "invalid-argument"],
    [[1], -0.1, "invalid-argument"],
    [[1], 100.1, "invalid-argument"],
    [[1], NaN, "invalid-argument"],
    [[1], "50", "invalid-argument"],
  ])("refuses %j at p=%j", (values, p, code) => {
    expect(() => percentile(values, p)).toThrow(expect.objectContaining({ code }));
  });

  test("refuses an unknown method", () => {
    expect(() => percentile([1], 50, { method: "nearest" })).toThrow(/"nearest"/);
  });

  test("stays in range, rises with p and ignores order", () => {
    fc.assert(
      fc.property(samples, percent, percent, (values, a, b) => {
        const [low, high] = percentiles(values, [Math.min(a, b), Math.max(a, b)]);
        expect(low).toBeGreaterThanOrEqual(Math.min(...values));
        expect(high).toBeGreaterThanOrEqual(low);
        expect(high).toBeLessThanOrEqual(Math.max(...values));
        expect(percentile(values.toReversed(), a)).toBe(percentile(values, a));
      }),
      seed,
    );
  });
});

describe("summarize", () => {
  test("gives the sample standard deviation, and none for one value", () => {
    const summary = summarize([2, 4, 4, 4, 5, 5, 7, 9]);
    expect(summary).toMatchObject({ count: 8, sum: 40, mean: 5, min: 2, p50: 4.5, max: 9 });
    expect(summary.stdDev).toBeCloseTo(Math.sqrt(32 / 7), 14);
    expect(summarize([3])).not.toHaveProperty("stdDev");
  });

  test("keeps precision beside a large offset", () => {
    expect(summarize([1e16, 1, -1e16]).sum).toBe(1);
    expect(summarize([1e12 + 1, 1e12 + 2, 1e12 + 3]).stdDev).toBe(1);
    expect(summarize([1e308, 1e308]).mean).toBe(1e308);
  });

  test("refuses infinities", () => {
    expect(() => summarize([1, Infinity])).toThrow(/infinity/);
  });

  test("never gives NaN", () => {
    fc.assert(
      fc.property(samples, (values) => {
        expect(Object.values(summarize(values)).filter(Number.isNaN)).toEqual([]);
      }),
      seed,
    );
  });
});
