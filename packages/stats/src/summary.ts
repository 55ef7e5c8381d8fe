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
  const at = (p: number): number => percentileOfSorted(sorted, p, options?.method);
  const count = sorted.length;
  const min = sorted[0];
  const max = sorted[count - 1];
  const sum = compensatedSum(sorted);
  const unclamped = Number.isFinite(sum) ? sum / count : compensatedSum(sorted.map((value) => value / count));
  const mean = Math.min(max, Math.max(min, unclamped));
  const spread = count > 1 ? { stdDev: standardDeviation(sorted, mean) } : {};
  return {
    count,
    sum,
    mean,
    ...spread,
    min,
    p25: at(25),
    p50: at(50),
    p75: at(75),
    p90: at(90),
    p95: at(95),
    p99: at(99),
    max,
  };
}

/** Neumaier's summation: small values survive beside large ones. */
function compensatedSum(values: Float64Array): number {
  let sum = 0;
  let lost = 0;
  for (const value of values) {
    const next = sum + value;
    lost += Math.abs(sum) >= Math.abs(value) ? sum - next + value : value - next + sum;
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
