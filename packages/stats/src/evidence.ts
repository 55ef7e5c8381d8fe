import { studentCritical, studentTails } from "./beta.js";
import { StatsError } from "./error.js";
import { confidenceOf, type Interval, type IntervalOptions } from "./intervals.js";
import type { Samples } from "./samples.js";
import { summarize } from "./summary.js";

/** What samples say of a quantity. The interval leaves out 0 exactly when `pValue` is under 1 - confidence. */
export interface Evidence {
  estimate: number;
  /** Two-sided, for the quantity being 0. */
  pValue: number;
  interval(options?: IntervalOptions): Interval;
  /**
   * The samples (a side) with which the interval would keep clear of a value that is `distance` from the truth,
   * four times in five, if the noise is as it was. Infinity beyond 100,000.
   */
  samplesNeeded(distance: number, options?: IntervalOptions): number;
}

// With fewer on the smaller side, Welch's degrees of freedom give up to twice the stated false alarms.
const WELCH_UNEQUAL_FROM = 5;
// The precision of the normal mixture over mean / stdDev. It suits means of about 1.4 standard deviations.
const MIXTURE_PRECISION = 0.5;
const NORMAL_80TH = 0.8416212335729143;
const MOST_SAMPLES = 100_000;

/**
 * The mean of `next` less the mean of `base`, by Welch's t. A side with one value is taken to be as noisy as the
 * other, so three values in all are enough.
 */
export function differenceOfMeans(base: Samples, next: Samples): Evidence {
  const [a, b] = [summarize(base), summarize(next)];
  const [spreadA, spreadB] = [a.stdDev ?? b.stdDev, b.stdDev ?? a.stdDev];
  if (spreadA === undefined || spreadB === undefined)
    throw new StatsError("too-few-samples", "a difference of means needs at least 2 values on one side");
  const estimate = b.mean - a.mean;
  const [errorA, errorB] = [spreadA / Math.sqrt(a.count), spreadB / Math.sqrt(b.count)];
  const error = Math.hypot(errorA, errorB);
  const shareA = error > 0 ? (errorA / error) ** 2 : 0.5;
  const freedom = freedomOf(a.count, b.count, shareA);
  const spread = Math.hypot(spreadA, spreadB);
  return evidenceOf({
    estimate,
    pValue: estimate === 0 ? 1 : studentTails(estimate / error, freedom),
    margin: (alpha) => studentCritical(alpha, freedom) * error,
    reach: (alpha, count) =>
      ((studentCritical(alpha, 2 * count - 2) + NORMAL_80TH) * spread) / Math.sqrt(count),
  });
}

function freedomOf(countA: number, countB: number, shareA: number): number {
  const fewer = Math.min(countA, countB);
  if (fewer === 1) return countA + countB - 2;
  if (fewer < WELCH_UNEQUAL_FROM && countA !== countB) return fewer - 1;
  return 1 / (shareA ** 2 / (countA - 1) + (1 - shareA) ** 2 / (countB - 1));
}

/**
 * The mean of normal values that arrive one by one. The interval holds at every count at once, so it may be looked
 * at after each value and acted on when it suits. It is infinite for the first few. The method is the normal
 * mixture of scale-invariant likelihood ratios for Student's t, with Ville's inequality.
 */
export function anytimeMean(values: Samples): Evidence {
  const { count, mean, stdDev = 0 } = summarize(values);
  const spreadOf = (n: number): number => stdDev * Math.sqrt((n - 1) / n);
  const weight = count + MIXTURE_PRECISION;
  const explained = mean === 0 ? 0 : (mean / Math.hypot(mean, spreadOf(count))) ** 2;
  const logRatio =
    0.5 * Math.log(MIXTURE_PRECISION / weight) - (count / 2) * Math.log1p((-count * explained) / weight);
  const margin = (alpha: number, n: number): number => {
    const total = n + MIXTURE_PRECISION;
    const kept = ((alpha ** 2 * MIXTURE_PRECISION) / total) ** (1 / n);
    const room = kept * total - MIXTURE_PRECISION;
    return room > 0 ? spreadOf(n) * Math.sqrt(((1 - kept) * total) / room) : Infinity;
  };
  return evidenceOf({
    estimate: mean,
    pValue: Math.min(1, Math.exp(-logRatio)),
    margin: (alpha) => margin(alpha, count),
    reach: (alpha, n) => margin(alpha, n) + (NORMAL_80TH * stdDev) / Math.sqrt(n),
  });
}

interface Method extends Pick<Evidence, "estimate" | "pValue"> {
  margin(alpha: number): number;
  /** The least distance that `count` samples show four times in five. */
  reach(alpha: number, count: number): number;
}

function evidenceOf({ estimate, pValue, margin, reach }: Method): Evidence {
  return {
    estimate,
    pValue,
    interval(options) {
      const confidence = confidenceOf(options);
      const half = margin(1 - confidence);
      return { estimate, low: estimate - half, high: estimate + half, confidence };
    },
    samplesNeeded(distance, options) {
      const alpha = 1 - confidenceOf(options);
      let [few, enough] = [1, MOST_SAMPLES + 1];
      while (enough - few > 1) {
        const count = Math.max(few + 1, Math.floor(Math.sqrt(few * enough)));
        if (reach(alpha, count) <= Math.abs(distance)) enough = count;
        else few = count;
      }
      return enough > MOST_SAMPLES ? Infinity : enough;
    },
  };
}
