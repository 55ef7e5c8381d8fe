// Welch's t-test for the difference of two means, which does not assume that the two sides are equally noisy.
import { studentCritical, studentTails } from "./beta.js";
import { StatsError } from "./error.js";
import { type Evidence, evidenceOf, Z_FOR_POWER } from "./evidence.js";
import type { Samples } from "./samples.js";
import { summarize } from "./summary.js";

// If the sides differ in size and the smaller has fewer values than this, Welch's degrees of freedom give up to twice
// the stated false alarms.
const MIN_COUNT_FOR_UNEQUAL_SIDES = 5;

/**
 * The mean of `next` minus the mean of `base`, by Welch's t. A side with one value is taken to be as noisy as the
 * other, so three values in all are enough.
 */
export function differenceOfMeans(base: Samples, next: Samples): Evidence {
  const a = summarize(base);
  const b = summarize(next);
  const stdDevA = a.stdDev ?? b.stdDev;
  const stdDevB = b.stdDev ?? a.stdDev;
  if (stdDevA === undefined || stdDevB === undefined) {
    throw new StatsError("too-few-samples", "a difference of means needs at least 2 values on one side");
  }

  const estimate = b.mean - a.mean;
  const standardErrorA = stdDevA / Math.sqrt(a.count);
  const standardErrorB = stdDevB / Math.sqrt(b.count);
  const standardError = Math.hypot(standardErrorA, standardErrorB);
  const varianceShareA = standardError > 0 ? (standardErrorA / standardError) ** 2 : 0.5;
  const degreesOfFreedom = degreesOfFreedomOf(a.count, b.count, varianceShareA);
  const stdDevOfDifference = Math.hypot(stdDevA, stdDevB);
  return evidenceOf({
    estimate,
    pValue: estimate === 0 ? 1 : studentTails(estimate / standardError, degreesOfFreedom),
    margin: (alpha) => studentCritical(alpha, degreesOfFreedom) * standardError,
    detectableDistance(alpha, count) {
      const standardErrors = studentCritical(alpha, 2 * count - 2) + Z_FOR_POWER;
      return (standardErrors * stdDevOfDifference) / Math.sqrt(count);
    },
  });
}

/** `varianceShareA` is the part of the difference's variance that comes from the first side. */
function degreesOfFreedomOf(countA: number, countB: number, varianceShareA: number): number {
  const smallerCount = Math.min(countA, countB);
  // Only the larger side shows any noise.
  if (smallerCount === 1) return countA + countB - 2;
  if (smallerCount < MIN_COUNT_FOR_UNEQUAL_SIDES && countA !== countB) return smallerCount - 1;
  // This is the Welch-Satterthwaite equation.
  return 1 / (varianceShareA ** 2 / (countA - 1) + (1 - varianceShareA) ** 2 / (countB - 1));
}
