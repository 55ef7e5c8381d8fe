import { StatsError } from "./error.js";
import { linearPercentile } from "./percentile.js";
import { checkPercent, describe } from "./samples.js";

const FORMAT = "llmkit-histogram/1";
// Wide enough for nanoseconds counted in seconds, and for days counted in nanoseconds.
const SMALLEST = 1e-9;
const LARGEST = 1e15;

export interface HistogramOptions {
  /** Bound on each percentile's relative error, from 0.0001 to 0.1. Default 0.001, which takes 216 KiB. */
  relativeError?: number;
}

/** A histogram as JSON. Bucket `i` holds the values in `(g^(i-1), g^i]`, with `g = (1 + e) / (1 - e)`. */
export interface SerializedHistogram {
  format: "llmkit-histogram/1";
  relativeError: number;
  count: number;
  sum: number;
  /** Absent when empty, like `max`. */
  min?: number;
  max?: number;
  /** How many values were under 1e-9. */
  zeros: number;
  /** The occupied buckets, ascending, and how many values each holds. */
  indexes: number[];
  counts: number[];
}

/**
 * Counts values from 0 to 1e15 in fixed memory. Percentiles are within `relativeError` of the exact linear
 * percentile, plus 1e-9. `count`, `min` and `max` are exact, and merging loses nothing.
 */
export class Histogram {
  readonly relativeError: number;
  readonly #logGrowth: number;
  readonly #firstIndex: number;
  readonly #buckets: Float64Array;
  #zeros = 0;
  #count = 0;
  #sum = 0;
  #min = Infinity;
  #max = 0;

  constructor(options?: HistogramOptions) {
    const error = options?.relativeError ?? 0.001;
    if (!isRelativeError(error)) {
      throw new StatsError(
        "invalid-argument",
        `relativeError must be from 0.0001 to 0.1, got ${describe(error)}`,
      );
    }
    this.relativeError = error;
    this.#logGrowth = Math.log((1 + error) / (1 - error));
    this.#firstIndex = this.#indexOf(SMALLEST);
    this.#buckets = new Float64Array(this.#indexOf(LARGEST) - this.#firstIndex + 1);
  }

  /** Restores what `toJSON` gave, refusing anything that does not add up. */
  static fromJSON(json: unknown): Histogram {
    const data = (json ?? {}) as SerializedHistogram;
    expect(data.format === FORMAT, `its format is ${describe(data.format)}, not "${FORMAT}"`);
    expect(isRelativeError(data.relativeError), "relativeError is not from 0.0001 to 0.1");
    const { count, sum, min, max, zeros, indexes, counts } = data;
    expect(isCount(count) && isCount(zeros), "count and zeros must be whole numbers");
    expect(
      Array.isArray(indexes) && Array.isArray(counts) && indexes.length === counts.length,
      "indexes and counts must be lists of one length",
    );

    const histogram = new Histogram({ relativeError: data.relativeError });
    let total = zeros;
    indexes.forEach((index, i) => {
      const slot = index - histogram.#firstIndex;
      expect(
        Number.isInteger(index) && slot in histogram.#buckets,
        `bucket ${describe(index)} is out of range`,
      );
      expect(i === 0 || index > indexes[i - 1], "indexes must ascend");
      expect(isCount(counts[i]), `the count of bucket ${index} is not a whole number`);
      histogram.#buckets[slot] = counts[i];
      total += counts[i];
    });
    expect(total === count, `its buckets hold ${total} values but count is ${count}`);
    if (count === 0) return histogram;

    expect(isRecordable(min) && isRecordable(max) && min <= max, "min and max are missing or out of order");
    expect(Number.isFinite(sum) && sum >= 0, "sum is not a finite number");
    histogram.#addTotals(count, zeros, sum, min, max);
    return histogram;
  }

  get count(): number {
    return this.#count;
  }

  get sum(): number {
    return this.#sum;
  }

  /** Throws when empty, like `max`, `mean` and `percentile`. */
  get min(): number {
    this.#requireValues();
    return this.#min;
  }

  get max(): number {
    this.#requireValues();
    return this.#max;
  }

  get mean(): number {
    return this.#clamp(this.#sum / this.#count);
  }

  /** Adds `value`, `times` times. */
  record(value: number, times = 1): this {
    if (!isRecordable(value)) {
      throw new StatsError(
        "invalid-value",
        `a histogram takes values from 0 to 1e15, got ${describe(value)}`,
      );
    }
    if (!isCount(times)) {
      throw new StatsError("invalid-argument", `times must be a whole number, got ${describe(times)}`);
    }
    if (times === 0) return this;
    if (value >= SMALLEST) this.#buckets[this.#indexOf(value) - this.#firstIndex] += times;
    this.#addTotals(times, value < SMALLEST ? times : 0, value * times, value, value);
    return this;
  }

  /** Adds all of `other`'s values to this histogram. Both must have the same `relativeError`. */
  merge(other: Histogram): this {
    // Through the public form, so that a histogram from the CommonJS build merges into one from the ESM build.
    const { relativeError, count, zeros, sum, min, max, indexes, counts } = other.toJSON();
    if (relativeError !== this.relativeError) {
      throw new StatsError(
        "incompatible-histograms",
        `cannot merge relativeError ${relativeError} into ${this.relativeError}`,
      );
    }
    indexes.forEach((index, i) => {
      this.#buckets[index - this.#firstIndex] += counts[i];
    });
    this.#addTotals(count, zeros, sum, min ?? Infinity, max ?? 0);
    return this;
  }

  /** The `p`th percentile, with `p` from 0 to 100. */
  percentile(p: number): number {
    checkPercent(p);
    this.#requireValues();
    return linearPercentile(this.#count, p, (rank) => this.#valueAt(rank));
  }

  toJSON(): SerializedHistogram {
    const indexes: number[] = [];
    const counts: number[] = [];
    for (let slot = 0; slot < this.#buckets.length; slot++) {
      if (this.#buckets[slot] === 0) continue;
      indexes.push(slot + this.#firstIndex);
      counts.push(this.#buckets[slot]);
    }
    return {
      format: FORMAT,
      relativeError: this.relativeError,
      count: this.#count,
      sum: this.#sum,
      ...(this.#count > 0 ? { min: this.#min, max: this.#max } : {}),
      zeros: this.#zeros,
      indexes,
      counts,
    };
  }

  #indexOf(value: number): number {
    return Math.ceil(Math.log(value) / this.#logGrowth);
  }

  #valueAt(rank: number): number {
    if (rank === 0) return this.#min;
    if (rank === this.#count - 1) return this.#max;
    if (rank < this.#zeros) return this.#min;
    let slot = 0;
    for (let seen = this.#zeros + this.#buckets[0]; seen <= rank; seen += this.#buckets[slot]) slot++;
    // This point of the bucket is within the relative error of both its edges.
    return this.#clamp(Math.exp((slot + this.#firstIndex) * this.#logGrowth) * (1 - this.relativeError));
  }

  #addTotals(count: number, zeros: number, sum: number, min: number, max: number): void {
    this.#count += count;
    this.#zeros += zeros;
    this.#sum += sum;
    this.#min = Math.min(this.#min, min);
    this.#max = Math.max(this.#max, max);
  }

  #clamp(value: number): number {
    return Math.min(this.max, Math.max(this.min, value));
  }

  #requireValues(): void {
    if (this.#count === 0) throw new StatsError("empty-input", "the histogram is empty");
  }
}

function isRelativeError(value: unknown): value is number {
  return typeof value === "number" && value >= 0.0001 && value <= 0.1;
}

function isRecordable(value: unknown): value is number {
  return typeof value === "number" && value >= 0 && value <= LARGEST;
}

function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

function expect(condition: boolean, problem: string): asserts condition {
  if (!condition) throw new StatsError("invalid-histogram", `not a valid histogram: ${problem}`);
}
