import { expect, test } from "vitest";
import { meanInterval, ratioInterval } from "./index.js";

const numerators = [12.1, 13.4, 11.8, 14.2];
const denominators = [10.2, 10.9, 9.5, 11.1];

test("each end is the ratio at which the paired t interval just reaches 0", () => {
  const { estimate, low, high } = ratioInterval(numerators, denominators, { confidence: 0.9 });
  const residuals = (ratio) => numerators.map((value, index) => value - ratio * denominators[index]);
  expect(estimate).toBeCloseTo(51.5 / 41.7, 12);
  expect(meanInterval(residuals(low), { confidence: 0.9 }).low).toBeCloseTo(0, 9);
  expect(meanInterval(residuals(high), { confidence: 0.9 }).high).toBeCloseTo(0, 9);
});

test("denominators that may have a mean of 0 leave it unbounded", () => {
  expect(ratioInterval(numerators, [0, 0, 0, 3])).toMatchObject({ low: -Infinity, high: Infinity });
});

test("it needs two whole pairs", () => {
  expect(() => ratioInterval([1], [1])).toThrow("at least 2 pairs");
  expect(() => ratioInterval([1, 2], [1, 2, 3])).toThrow("2 numerators and 3 denominators");
});
