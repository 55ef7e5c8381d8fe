import { StatsError } from "./error.js";
import { checkPercent, describe, type Samples, sortedCopy } from "./samples.js";

/**
 * - `linear`: interpolates at rank `(n - 1) * p / 100`. NumPy's default, used by Expert Kit's benchmark.
 * - `floor-index`: `sorted[floor(n * p / 100)]`, always one of the samples. Used by SGLang's 3FS benchmark.
 */
export type PercentileMethod = "linear" | "floor-index";

export interface PercentileOptions {
  /** Default `linear`. */
  method?: PercentileMethod;
}

/** The `p`th percentile, with `p` from 0 to 100. By default it equals `numpy.percentile(values, p)`. */
export function percentile(values: Samples, p: number, options?: PercentileOptions): number {
  return percentileOfSorted(sortedCopy(values), p, options?.method);
}

/** Several percentiles for the price of one sort, in the order of `ps`. */
export function percentiles(values: Samples, ps: readonly number[], options?: PercentileOptions): number[] {
  const sorted = sortedCopy(values);
  return Array.from(ps, (p) => percentileOfSorted(sorted, p, options?.method));
}

export function percentileOfSorted(
  sorted: Float64Array,
  p: number,
  method: PercentileMethod = "linear",
): number {
  checkPercent(p);
  const n = sorted.length;
  if (method === "linear") return linearPercentile(n, p, (rank) => sorted[rank]);
  // Multiplying first keeps whole percents exact: 100 * 0.29 is just under 29.
  if (method === "floor-index") return sorted[Math.min(n - 1, Math.floor((n * p) / 100))];
  throw new StatsError(
    "invalid-argument",
    `method must be "linear" or "floor-index", got ${describe(method)}`,
  );
}

/** Rounds as NumPy does, step for step, so that the two agree to the last bit. */
export function linearPercentile(count: number, p: number, valueAt: (rank: number) => number): number {
  const position = (count - 1) * (p / 100);
  const rank = Math.floor(position);
  const fraction = position - rank;
  const below = valueAt(rank);
  if (fraction === 0) return below;
  const above = valueAt(rank + 1);
  const gap = above - below;
  if (Number.isFinite(gap)) return fraction < 0.5 ? below + gap * fraction : above - gap * (1 - fraction);

  // One neighbour is infinite, or the gap overflowed.
  const weighted = below * (1 - fraction) + above * fraction;
  if (Number.isNaN(weighted)) {
    throw new StatsError("invalid-value", `percentile ${p} lies between -Infinity and Infinity`);
  }
  return weighted;
}
