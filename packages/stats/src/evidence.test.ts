import { describe, expect, test } from "vitest";
import { normalAt, streamKey } from "../../core/src/random.js";
import { anytimeMean, differenceOfMeans, holm } from "./index.js";

const draw = (seed, stream, count, mean = 0, spread = 1) =>
  Array.from({ length: count }, (_, at) => mean + spread * normalAt(streamKey(seed, stream), at));
const shareOf = (trials, holds) =>
  Array.from({ length: trials }, (_, seed) => holds(seed)).filter(Boolean).length / trials;

describe("differenceOfMeans", () => {
  test.each([
    [2, 2, 1],
    [1, 2, 1],
    [1, 8, 1],
    [3, 3, 1],
    [2, 10, 1],
    [2, 10, 0.3],
    [5, 20, 0.2],
  ])("%i against %i values, %f times as noisy, alarms no more than it says", (few, many, spread) => {
    const alarms = shareOf(
      4000,
      (seed) => differenceOfMeans(draw(seed, 0, few), draw(seed, 1, many, 0, spread)).pValue < 0.05,
    );
    expect(alarms).toBeLessThan(0.06);
  });

  test("the samples it asks for show the change four times in five", () => {
    const unit = [-1, 0, 1];
    const count = differenceOfMeans(unit, unit).samplesNeeded(1);
    expect(count).toBe(17);
    const found = shareOf(
      2000,
      (seed) => differenceOfMeans(draw(seed, 0, count), draw(seed, 1, count, 1)).pValue < 0.05,
    );
    expect(found).toBeCloseTo(0.8, 1);
    expect(differenceOfMeans(unit, unit).samplesNeeded(0)).toBe(Infinity);
  });

  test("values without noise", () => {
    expect(differenceOfMeans([2, 2], [2, 2]).pValue).toBe(1);
    expect(differenceOfMeans([2, 2], [3, 3]).pValue).toBe(0);
    expect(differenceOfMeans([2, 2], [3, 3]).interval()).toMatchObject({ low: 1, high: 1 });
  });

  test("one value a side is refused", () => {
    expect(() => differenceOfMeans([1], [2])).toThrow(expect.objectContaining({ code: "too-few-samples" }));
  });
});

describe("anytimeMean", () => {
  test("a look after each of 100 values keeps to the stated false alarms, where a t-test does not", () => {
    const everAlarms = (alarms) => (seed) => {
      const values = draw(seed, 0, 100);
      return values.some((_, at) => at > 1 && alarms(values.slice(0, at + 1)));
    };
    expect(
      shareOf(
        600,
        everAlarms((values) => anytimeMean(values).pValue < 0.05),
      ),
    ).toBeLessThan(0.05);
    const tTest = (values) =>
      differenceOfMeans(
        values.map(() => 0),
        values,
      ).pValue < 0.05;
    expect(shareOf(100, everAlarms(tTest))).toBeGreaterThan(0.25);
  });

  test("the interval ends where the p-value is 1 - confidence", () => {
    const values = draw(1, 0, 9, 3);
    for (const confidence of [0.8, 0.95, 0.999]) {
      const { low, high } = anytimeMean(values).interval({ confidence });
      for (const end of [low, high])
        expect(anytimeMean(values.map((value) => value - end)).pValue).toBeCloseTo(1 - confidence, 9);
    }
  });

  test("the interval is finite from four values", () => {
    expect([1, 2, 3, 4].map((count) => anytimeMean(draw(1, 0, count)).interval().high < Infinity)).toEqual([
      false,
      false,
      false,
      true,
    ]);
    expect(anytimeMean([5, 5, 5]).pValue).toBeGreaterThan(0.05);
    expect(anytimeMean([5, 5, 5, 5]).pValue).toBeLessThan(0.05);
  });
});

describe("holm", () => {
  test("adjusts in the given order, and never lets a larger p-value pass a smaller one", () => {
    expect(holm([0.04, 0.01, 0.03, 0.9]).map((p) => Number(p.toFixed(9)))).toEqual([0.09, 0.04, 0.09, 0.9]);
    expect(holm([0.6, 0.7])).toEqual([1, 1]);
    expect(holm([])).toEqual([]);
  });

  test.each([Number.NaN, -0.1, 2, "0.1"])("refuses %o", (p) => {
    expect(() => holm([0.5, p])).toThrow(/pValues\[1\]/);
  });
});
