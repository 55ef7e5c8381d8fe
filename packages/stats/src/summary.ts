import { type PercentileOptions, percentileOfSorted } from "./percentile.js";
import { type Samples, sortedFiniteCopy } from "./samples.js";

export interface Summary {
  count: number;
  sum: number;
  mean: number;
  /** Sample standard deviation (divides by `count - 1`). Absent for a single value. */
  stdDev?: number;
  min: number;
  p25: number;
  p50: number;
  p75: number;
  p90: number;
  p95: number;
  p99: number;
  max: number;
}

/** The usual figures of a sample. Values must be finite. */
export function summarize(values: Samples, options?: PercentileOptions): Summary {
  const sorted = sortedFiniteCopy(values);
  const percentileAt = (p: number): number => percentileOfSorted(sorted, p, options?.method);
  const count = sorted.length;
  const min = sorted[0];
  const max = sorted[count - 1];
  const sum = compensatedSum(sorted);
  // Finite values can have a sum that overflows, while their mean does not.
  const roundedMean = Number.isFinite(sum)
    ? sum / count
    : compensatedSum(sorted.map((value) => value / count));
  // Rounding could put the mean of equal values just outside them.
  const mean = Math.min(max, Math.max(min, roundedMean));
  const spread = count > 1 ? { stdDev: standardDeviation(sorted, mean) } : {};
  return {
    count,
    sum,
    mean,
    ...spread,
    min,
    p25: percentileAt(25),
    p50: percentileAt(50),
    p75: percentileAt(75),
    p90: percentileAt(90),
    p95: percentileAt(95),
    p99: percentileAt(99),
    max,
  };
}

/** Neumaier's summation. It adds up what each addition loses to rounding, so small values survive beside large ones. */
function compensatedSum(values: Float64Array): number {
  let sum = 0;
  let lost = 0;
  for (const value of values) {
    const next = sum + value;
    if (Math.abs(sum) >= Math.abs(value)) lost += sum - next + value;
    else lost += value - next + sum;
    sum = next;
  }
  return Number.isFinite(sum) ? sum + lost : sum;
}

/** Deviations are scaled to at most 1, so their squares neither overflow nor vanish. */
function standardDeviation(sorted: Float64Array, mean: number): number {
  const scale = Math.max(mean - sorted[0], sorted[sorted.length - 1] - mean);
  if (scale === 0 || scale === Infinity) return scale;
  const squares = compensatedSum(sorted.map((value) => ((value - mean) / scale) ** 2));
  return scale * Math.sqrt(squares / (sorted.length - 1));
}
