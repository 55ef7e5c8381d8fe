// What the two tests of a mean, welch.ts and anytime.ts, have in common.
import { confidenceOf, type Interval, type IntervalOptions } from "./intervals.js";

/** What samples say about a quantity. The interval excludes 0 exactly when `pValue` is under 1 - confidence. */
export interface Evidence {
  estimate: number;
  /** Two-sided, for the quantity being 0. */
  pValue: number;
  interval(options?: IntervalOptions): Interval;
  /**
   * The number of samples (on each side) with which the interval would exclude a value that is `distance` from the
   * truth, with 80% power, if the noise stays as it was. It is Infinity if that takes more than 100,000.
   */
  samplesNeeded(distance: number, options?: IntervalOptions): number;
}

/** The 80th percentile of the standard normal distribution, which gives a test 80% power. */
export const Z_FOR_POWER = 0.8416212335729143;

const MAX_SAMPLES = 100_000;

/** A test's outcome on some samples. `alpha` is 1 - confidence. */
export interface TestOutcome extends Pick<Evidence, "estimate" | "pValue"> {
  /** Half the width of the interval. */
  margin(alpha: number): number;
  /** The smallest distance that `count` samples would detect with 80% power. */
  detectableDistance(alpha: number, count: number): number;
}

export function evidenceOf({ estimate, pValue, margin, detectableDistance }: TestOutcome): Evidence {
  return {
    estimate,
    pValue,
    interval(options) {
      const confidence = confidenceOf(options);
      const halfWidth = margin(1 - confidence);
      return { estimate, low: estimate - halfWidth, high: estimate + halfWidth, confidence };
    },
    samplesNeeded(distance, options) {
      const alpha = 1 - confidenceOf(options);
      let tooFew = 1;
      let enough = MAX_SAMPLES + 1;
      // This bisects at the geometric mean, since the answer is usually small.
      while (enough - tooFew > 1) {
        const count = Math.max(tooFew + 1, Math.floor(Math.sqrt(tooFew * enough)));
        if (detectableDistance(alpha, count) <= Math.abs(distance)) enough = count;
        else tooFew = count;
      }
      return enough > MAX_SAMPLES ? Infinity : enough;
    },
  };
}
