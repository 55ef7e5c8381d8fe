// Fieller's interval for the ratio of two means, from paired values.
//
// A ratio r is in the interval if the paired t-test does not reject that the mean of numerator - r * denominator is 0.
// That condition is a quadratic in r. So the interval excludes 1 exactly when the paired difference excludes 0.
import { studentCritical } from "./beta.js";
import { StatsError } from "./error.js";
import { confidenceOf, type Interval, type IntervalOptions } from "./intervals.js";
import { summarize } from "./summary.js";

/** Needs at least two pairs. Both ends are infinite where the denominators' mean cannot be told from 0. */
export function ratioInterval(
  numerators: readonly number[],
  denominators: readonly number[],
  options?: IntervalOptions,
): Interval {
  const confidence = confidenceOf(options);
  const { count, mean: topMean } = summarize(numerators);
  const { mean: bottomMean } = summarize(denominators);
  if (denominators.length !== count) {
    throw new StatsError(
      "invalid-argument",
      `got ${count} numerators and ${denominators.length} denominators`,
    );
  }
  if (count < 2) throw new StatsError("too-few-samples", "an interval for a ratio needs at least 2 pairs");

  let topSquares = 0;
  let bottomSquares = 0;
  let products = 0;
  for (let i = 0; i < count; i++) {
    const top = numerators[i] - topMean;
    const bottom = denominators[i] - bottomMean;
    topSquares += top * top;
    bottomSquares += bottom * bottom;
    products += top * bottom;
  }
  const scale = studentCritical(1 - confidence, count - 1) ** 2 / (count * (count - 1));
  // The interval holds each r for which a r² - 2 b r + c is at most 0.
  const a = bottomMean ** 2 - scale * bottomSquares;
  const b = topMean * bottomMean - scale * products;
  const c = topMean ** 2 - scale * topSquares;
  const estimate = topMean / bottomMean;
  if (a <= 0) return { estimate, low: -Infinity, high: Infinity, confidence };
  const root = Math.sqrt(Math.max(0, b * b - a * c));
  return { estimate, low: (b - root) / a, high: (b + root) / a, confidence };
}
