// A histogram with logarithmic buckets. Each bucket's upper edge is (1 + e) / (1 - e) times its lower edge, so one
// value can stand for the whole bucket with a relative error of at most e. Two histograms of the same e have the same
// buckets, and merge by adding their counts.
import { StatsError } from "./error.js";
import { linearPercentile } from "./percentile.js";
import { checkPercent, describe } from "./samples.js";

const FORMAT = "llmkit-histogram/1";
// This range is wide enough for nanoseconds counted in seconds, and for days counted in nanoseconds.
const MIN_VALUE = 1e-9;
const MAX_VALUE = 1e15;

const DEFAULT_RELATIVE_ERROR = 0.001;
const MIN_RELATIVE_ERROR = 0.0001;
const MAX_RELATIVE_ERROR = 0.1;
const RELATIVE_ERROR_RANGE = `from ${MIN_RELATIVE_ERROR} to ${MAX_RELATIVE_ERROR}`;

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
  /** The count of bucket `i` is in the slot `i - #firstIndex`. */
  readonly #buckets: Float64Array;
  #zeros = 0;
  #count = 0;
  #sum = 0;
  #min = Infinity;
  #max = 0;

  constructor(options?: HistogramOptions) {
    const error = options?.relativeError ?? DEFAULT_RELATIVE_ERROR;
    if (!isRelativeError(error)) {
      throw new StatsError(
        "invalid-argument",
        `relativeError must be ${RELATIVE_ERROR_RANGE}, got ${describe(error)}`,
      );
    }
    this.relativeError = error;
    this.#logGrowth = Math.log((1 + error) / (1 - error));
    this.#firstIndex = this.#indexOf(MIN_VALUE);
    this.#buckets = new Float64Array(this.#indexOf(MAX_VALUE) - this.#firstIndex + 1);
  }

  /** Restores what `toJSON` gave, refusing anything that does not add up. */
  static fromJSON(json: unknown): Histogram {
    const data = (json ?? {}) as SerializedHistogram;
    assertValid(data.format === FORMAT, `its format is ${describe(data.format)}, not "${FORMAT}"`);
    assertValid(isRelativeError(data.relativeError), `relativeError is not ${RELATIVE_ERROR_RANGE}`);
    const { count, sum, min, max, zeros, indexes, counts } = data;
    assertValid(isCount(count) && isCount(zeros), "count and zeros must be whole numbers");
    assertValid(
      Array.isArray(indexes) && Array.isArray(counts) && indexes.length === counts.length,
      "indexes and counts must be lists of one length",
    );

    const histogram = new Histogram({ relativeError: data.relativeError });
    let total = zeros;
    indexes.forEach((index, i) => {
      const slot = index - histogram.#firstIndex;
      assertValid(
        Number.isInteger(index) && slot in histogram.#buckets,
        `bucket ${describe(index)} is out of range`,
      );
      assertValid(i === 0 || index > indexes[i - 1], "indexes must ascend");
      assertValid(isCount(counts[i]), `the count of bucket ${index} is not a whole number`);
      histogram.#buckets[slot] = counts[i];
      total += counts[i];
    });
    assertValid(total === count, `its buckets hold ${total} values but count is ${count}`);
    if (count === 0) return histogram;

    assertValid(
      isRecordable(min) && isRecordable(max) && min <= max,
      "min and max are missing or out of order",
    );
    assertValid(Number.isFinite(sum) && sum >= 0, "sum is not a finite number");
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
    const isZero = value < MIN_VALUE;
    if (!isZero) this.#buckets[this.#indexOf(value) - this.#firstIndex] += times;
    this.#addTotals(times, isZero ? times : 0, value * times, value, value);
    return this;
  }

  /** Adds all of `other`'s values to this histogram. Both must have the same `relativeError`. */
  merge(other: Histogram): this {
    // This reads the public form, so that a histogram from the CommonJS build merges into one from the ESM build.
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

  /** The value at this position in sorted order, counted from 0. */
  #valueAt(rank: number): number {
    if (rank === 0) return this.#min;
    if (rank === this.#count - 1) return this.#max;
    if (rank < this.#zeros) return this.#min;
    let slot = 0;
    let seen = this.#zeros + this.#buckets[0];
    while (seen <= rank) {
      slot++;
      seen += this.#buckets[slot];
    }
    const upperEdge = Math.exp((slot + this.#firstIndex) * this.#logGrowth);
    // This point of the bucket is within the relative error of both its edges.
    return this.#clamp(upperEdge * (1 - this.relativeError));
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
  return typeof value === "number" && value >= MIN_RELATIVE_ERROR && value <= MAX_RELATIVE_ERROR;
}

function isRecordable(value: unknown): value is number {
  return typeof value === "number" && value >= 0 && value <= MAX_VALUE;
}

function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

function assertValid(condition: boolean, problem: string): asserts condition {
  if (!condition) throw new StatsError("invalid-histogram", `not a valid histogram: ${problem}`);
}
