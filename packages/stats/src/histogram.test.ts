import fc from "fast-check";
import { expect, test } from "vitest";
import { Histogram } from "./histogram.js";
import { percentile } from "./percentile.js";

const seed = { seed: 2, numRuns: 300 };
const value = fc.oneof(
  fc.double({ min: 0, max: 1e15, noNaN: true }),
  fc.integer({ min: -12000, max: 15000 }).map((exponent) => 10 ** (exponent / 1000)),
  fc.integer({ min: 0, max: 50 }),
);
const samples = fc.array(value, { minLength: 1, maxLength: 200, size: "max" });

function of(values, options) {
  return values.reduce((histogram, v) => histogram.record(v), new Histogram(options));
}

test("percentiles are within the stated error of the exact ones", () => {
  const errors = fc.constantFrom(0.0001, 0.001, 0.1);
  fc.assert(
    fc.property(samples, fc.integer({ min: 0, max: 1000 }), errors, (values, permille, relativeError) => {
      const exact = percentile(values, permille / 10);
      const error = Math.abs(of(values, { relativeError }).percentile(permille / 10) - exact);
      expect(error).toBeLessThanOrEqual(exact * relativeError * (1 + 1e-9) + 1e-9);
    }),
    seed,
  );
});

test("merging, also through JSON, equals recording everything in one", () => {
  fc.assert(
    fc.property(samples, samples, (a, b) => {
      const restored = Histogram.fromJSON(JSON.parse(JSON.stringify(of(b))));
      const { sum, ...merged } = of(a).merge(restored).merge(new Histogram()).toJSON();
      const { sum: wholeSum, ...whole } = of([...a, ...b]).toJSON();
      expect(merged).toEqual(whole);
      expect(Math.abs(sum - wholeSum)).toBeLessThanOrEqual(wholeSum * 1e-12);
    }),
    seed,
  );
});

test("count, ends and mean are exact, and weights count", () => {
  const histogram = new Histogram().record(1.25, 3).record(7.5).record(99, 0);
  expect([histogram.count, histogram.min, histogram.max, histogram.mean]).toEqual([4, 1.25, 7.5, 2.8125]);
  expect(histogram.merge(histogram).count).toBe(8);
});

test("its size does not grow with the count", () => {
  const histogram = new Histogram();
  for (let i = 0; i < 1e6; i++) histogram.record(10 + (i % 1000) / 100);
  expect(histogram.toJSON().indexes.length).toBeLessThan(360);
});

test("an empty one serialises, but has no figures", () => {
  const empty = Histogram.fromJSON(JSON.parse(JSON.stringify(new Histogram())));
  expect(empty.count).toBe(0);
  for (const read of [() => empty.min, () => empty.max, () => empty.mean, () => empty.percentile(50)]) {
    expect(read).toThrow(expect.objectContaining({ code: "empty-input" }));
  }
});

test.each([NaN, -1, Infinity, 1.1e15, "1"])("refuses to record %j", (bad) => {
  expect(() => new Histogram().record(bad)).toThrow(expect.objectContaining({ code: "invalid-value" }));
});

test("refuses to merge another precision", () => {
  expect(() => new Histogram().merge(new Histogram({ relativeError: 0.01 }))).toThrow(/0\.01 into 0\.001/);
});

test.each([
  [{ format: "llmkit-histogram/2" }, /format/],
  [{ relativeError: 1e-12 }, /relativeError/],
  [{ count: 5 }, /hold 2 values but count is 5/],
  [{ indexes: [0, 1e9] }, /out of range/],
  [{ indexes: [5, 5] }, /ascend/],
  [{ counts: [1] }, /one length/],
  [{ counts: [3, -1] }, /whole number/],
  [{ min: undefined }, /min and max/],
  [{ sum: null }, /sum/],
])("refuses JSON with %j", (change, message) => {
  expect(() => Histogram.fromJSON({ ...of([1, 2]).toJSON(), ...change })).toThrow(message);
});
