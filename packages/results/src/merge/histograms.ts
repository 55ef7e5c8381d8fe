// `Histogram` is dense, and restoring one for each rank would take most of a merge's time. These read the sparse form.
import type { SerializedHistogram } from "@llmkit/stats";

// Two standard errors on each side.
const Z = 2;

/** What a merge keeps of one rank's histogram. */
export interface Digest {
  count: number;
  mean: number;
  /** An interval for the median; absent with too few samples. */
  median?: [number, number];
}

export class HistogramSum {
  readonly #counts = new Map<number, number>();
  #totals?: SerializedHistogram;

  /** Gives the reason if it cannot be added. */
  add(histogram: SerializedHistogram): string | undefined {
    const { relativeError, count, sum, zeros, min = Infinity, max = 0, indexes, counts } = histogram;
    this.#totals ??= { ...histogram, count: 0, sum: 0, zeros: 0, indexes: [], counts: [] };
    const totals = this.#totals;
    if (relativeError !== totals.relativeError) return "has another precision than the other ranks'";
    if (indexes.length !== counts.length || counts.reduce((all, each) => all + each, zeros) !== count)
      return "does not add up to its count";
    for (let at = 0; at < indexes.length; at++)
      this.#counts.set(indexes[at], (this.#counts.get(indexes[at]) ?? 0) + counts[at]);
    totals.count += count;
    totals.sum += sum;
    totals.zeros += zeros;
    totals.min = Math.min(totals.min ?? Infinity, min);
    totals.max = Math.max(totals.max ?? 0, max);
    return undefined;
  }

  toJSON(): SerializedHistogram {
    const buckets = [...this.#counts].sort(([a], [b]) => a - b);
    const [indexes, counts] = [0, 1].map((side) => buckets.map((bucket) => bucket[side]));
    return { ...(this.#totals as SerializedHistogram), indexes, counts };
  }
}

export function digestOf(histogram: SerializedHistogram): Digest {
  const { count, sum } = histogram;
  const reach = (Z * Math.sqrt(count)) / 2;
  const [low, high] = [Math.floor(count / 2 - reach), Math.ceil(count / 2 + reach)];
  const median: Digest["median"] = [upperEdge(histogram, low), upperEdge(histogram, high)];
  return { count, mean: sum / count, ...(low >= 0 && high < count && { median }) };
}

function upperEdge({ zeros, indexes, counts, relativeError }: SerializedHistogram, position: number): number {
  let at = -1;
  for (let seen = zeros; seen <= position && at < counts.length - 1; ) seen += counts[++at];
  return at < 0 ? 0 : ((1 + relativeError) / (1 - relativeError)) ** indexes[at];
}
