// An anytime-valid t-test. An ordinary interval loses its confidence if it is checked after every new value, and this
// one does not.
//
// The statistic is the scale-invariant likelihood ratio of Student's t, mixed over a normal prior on the effect size,
// which is the mean divided by the standard deviation. If the true mean is 0, that ratio is a martingale that starts
// at 1. By Ville's inequality, its chance of ever reaching 1 / alpha is then at most alpha. With n values and a prior
// of precision c, the ratio is
//
//   sqrt(c / (n + c)) * (1 - n / (n + c) * mean² / (mean² + variance)) ^ (-n / 2)
//
// where the variance divides by n. The interval holds every mean for which the ratio is still under 1 / alpha.
import { type Evidence, evidenceOf, Z_FOR_POWER } from "./evidence.js";
import type { Samples } from "./samples.js";
import { summarize } from "./summary.js";

// This is c. It makes the test most sensitive to a mean of about 1.4 standard deviations, which is 1 / sqrt(c).
const PRIOR_PRECISION = 0.5;

/**
 * The mean of normal values that arrive one by one. The interval holds at every count at once, so it may be looked
 * at after each value and acted on at any time. It is infinite for the first few values.
 */
export function anytimeMean(values: Samples): Evidence {
  const { count, mean, stdDev = 0 } = summarize(values);
  return evidenceOf({
    estimate: mean,
    pValue: Math.min(1, Math.exp(-logLikelihoodRatio(count, mean, stdDev))),
    margin: (alpha) => marginOf(alpha, count, stdDev),
    detectableDistance: (alpha, n) => marginOf(alpha, n, stdDev) + (Z_FOR_POWER * stdDev) / Math.sqrt(n),
  });
}

function logLikelihoodRatio(n: number, mean: number, stdDev: number): number {
  const precision = n + PRIOR_PRECISION;
  // This is mean² / (mean² + variance), in a form whose squares cannot overflow.
  const meanShare = mean === 0 ? 0 : (mean / Math.hypot(mean, populationStdDev(n, stdDev))) ** 2;
  return 0.5 * Math.log(PRIOR_PRECISION / precision) - (n / 2) * Math.log1p((-n * meanShare) / precision);
}

/** The distance from the sample's mean at which the ratio reaches 1 / alpha. */
function marginOf(alpha: number, n: number, stdDev: number): number {
  const precision = n + PRIOR_PRECISION;
  // The ratio reaches 1 / alpha when the term in brackets falls to this value.
  const threshold = ((alpha ** 2 * PRIOR_PRECISION) / precision) ** (1 / n);
  const denominator = threshold * precision - PRIOR_PRECISION;
  // With too few values, the term stays above the threshold however far away the mean is.
  if (denominator <= 0) return Infinity;
  return populationStdDev(n, stdDev) * Math.sqrt(((1 - threshold) * precision) / denominator);
}

function populationStdDev(n: number, sampleStdDev: number): number {
  return sampleStdDev * Math.sqrt((n - 1) / n);
}
