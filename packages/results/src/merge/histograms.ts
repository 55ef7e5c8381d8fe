// Adds up and summarises histograms in their stored form, which lists only the occupied buckets. A `Histogram` holds
// every bucket, and restoring one for each rank would take most of a merge's time.
import { sum } from "@llmkit/core";
import type { SerializedHistogram } from "@llmkit/stats";

// The interval of a median reaches this many standard errors to each side, which is about 95% confidence.
const MEDIAN_STANDARD_ERRORS = 2;

/** What a merge keeps of one rank's histogram. */
export interface HistogramSummary {
  count: number;
  mean: number;
  /** Absent with too few samples. */
  medianInterval?: { low: number; high: number };
}

export class HistogramSum {
  readonly #countByBucket = new Map<number, number>();
  readonly #totals: SerializedHistogram;

  /** Starts an empty sum of histograms that have the precision of `first`. */
  constructor(first: SerializedHistogram) {
    this.#totals = { ...first, count: 0, sum: 0, zeros: 0, indexes: [], counts: [] };
  }

  /** Says why the histogram cannot be added, as the rest of a sentence about it. */
  findProblem({ relativeError, count, zeros, indexes, counts }: SerializedHistogram): string | undefined {
    if (relativeError !== this.#totals.relativeError) return "has another precision than the other ranks'";
    if (indexes.length !== counts.length || zeros + sum(counts) !== count) {
      return "does not add up to its count";
    }
    return undefined;
  }

  add(histogram: SerializedHistogram): void {
    const { indexes, counts } = histogram;
    for (let i = 0; i < indexes.length; i++) {
      this.#countByBucket.set(indexes[i], (this.#countByBucket.get(indexes[i]) ?? 0) + counts[i]);
    }
    const totals = this.#totals;
    totals.count += histogram.count;
    totals.sum += histogram.sum;
    totals.zeros += histogram.zeros;
    totals.min = Math.min(totals.min ?? Infinity, histogram.min ?? Infinity);
    totals.max = Math.max(totals.max ?? 0, histogram.max ?? 0);
  }

  toJSON(): SerializedHistogram {
    const buckets = [...this.#countByBucket].sort(([a], [b]) => a - b);
    return {
      ...this.#totals,
      indexes: buckets.map(([index]) => index),
      counts: buckets.map(([, count]) => count),
    };
  }
}

export function summarizeHistogram(histogram: SerializedHistogram): HistogramSummary {
  const { count } = histogram;
  const summary: HistogramSummary = { count, mean: histogram.sum / count };
  // The number of samples below the true median is binomial, with a standard error of half the count's square root.
  const margin = (MEDIAN_STANDARD_ERRORS * Math.sqrt(count)) / 2;
  const lowPosition = Math.floor(count / 2 - margin);
  const highPosition = Math.ceil(count / 2 + margin);
  if (lowPosition >= 0 && highPosition < count) {
    summary.medianInterval = {
      low: upperEdgeAt(histogram, lowPosition),
      high: upperEdgeAt(histogram, highPosition),
    };
  }
  return summary;
}

/** The upper edge of the bucket that holds the sample at `position` in sorted order, counted from 0. */
function upperEdgeAt(
  { zeros, indexes, counts, relativeError }: SerializedHistogram,
  position: number,
): number {
  if (position < zeros) return 0;
  let bucket = 0;
  let seen = zeros + counts[0];
  while (seen <= position && bucket < counts.length - 1) {
    bucket++;
    seen += counts[bucket];
  }
  const growth = (1 + relativeError) / (1 - relativeError);
  return growth ** indexes[bucket];
}
