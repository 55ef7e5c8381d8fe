import { betaCdf, betaQuantile, studentCritical } from "./beta.js";
import { StatsError } from "./error.js";
import { percentileOfSorted } from "./percentile.js";
import { describe, type Samples, sortedCopy } from "./samples.js";
import { summarize } from "./summary.js";

/** A two-sided confidence interval around an estimate. */
export interface Interval {
  estimate: number;
  low: number;
  high: number;
  confidence: number;
}

export interface IntervalOptions {
  /** Between 0 and 1, exclusive. Default 0.95. */
  confidence?: number;
}

const DEFAULT_CONFIDENCE = 0.95;

export function confidenceOf(options: IntervalOptions | undefined): number {
  const confidence = options?.confidence ?? DEFAULT_CONFIDENCE;
  if (typeof confidence !== "number" || !(confidence > 0 && confidence < 1)) {
    throw new StatsError(
      "invalid-argument",
      `confidence must be between 0 and 1, got ${describe(confidence)}`,
    );
  }
  return confidence;
}

/** Student's t interval for the mean of independent samples. Needs at least two. */
export function meanInterval(values: Samples, options?: IntervalOptions): Interval {
  const confidence = confidenceOf(options);
  const { count, mean, stdDev } = summarize(values);
  if (stdDev === undefined) {
    throw new StatsError("too-few-samples", "an interval for the mean needs at least 2 values");
  }
  const margin = (studentCritical(1 - confidence, count - 1) / Math.sqrt(count)) * stdDev;
  return { estimate: mean, low: mean - margin, high: mean + margin, confidence };
}

/**
 * An interval for a percentile that assumes nothing about the distribution: its ends are two of the samples.
 * An end is infinite where there are too few samples to bound it, as with p99 of 100 values.
 */
export function percentileInterval(values: Samples, p: number, options?: IntervalOptions): Interval {
  const confidence = confidenceOf(options);
  const sorted = sortedCopy(values);
  const estimate = percentileOfSorted(sorted, p);
  const n = sorted.length;
  const tailRisk = (1 - confidence) / 2;
  const fromBottom = boundingRank(n, p / 100, tailRisk);
  const fromTop = boundingRank(n, 1 - p / 100, tailRisk);
  return {
    estimate,
    low: fromBottom === 0 ? -Infinity : sorted[fromBottom - 1],
    high: fromTop === 0 ? Infinity : sorted[n - fromTop],
    confidence,
  };
}

/** The largest k for which the kth smallest of n samples exceeds quantile q with probability under `tailRisk`. */
function boundingRank(n: number, q: number, tailRisk: number): number {
  let safe = 0;
  let unsafe = n + 1;
  while (unsafe - safe > 1) {
    const k = Math.floor((safe + unsafe) / 2);
    // The kth smallest sample exceeds the quantile if fewer than k samples lie below it, which is a binomial tail.
    if (betaCdf(1 - q, n - k + 1, k) < tailRisk) safe = k;
    else unsafe = k;
  }
  return safe;
}

/** The exact (Clopper–Pearson) interval for a rate, such as failures among requests. */
export function proportionInterval(events: number, trials: number, options?: IntervalOptions): Interval {
  const confidence = confidenceOf(options);
  if (!Number.isSafeInteger(trials) || trials < 1) {
    throw new StatsError("invalid-argument", `trials must be a positive integer, got ${describe(trials)}`);
  }
  if (!Number.isInteger(events) || events < 0 || events > trials) {
    throw new StatsError(
      "invalid-argument",
      `events must be an integer from 0 to ${trials}, got ${describe(events)}`,
    );
  }
  const tailRisk = (1 - confidence) / 2;
  return {
    estimate: events / trials,
    low: events === 0 ? 0 : betaQuantile(tailRisk, events, trials - events + 1),
    high: events === trials ? 1 : betaQuantile(1 - tailRisk, events + 1, trials - events),
    confidence,
  };
}
