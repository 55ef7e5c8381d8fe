import { Histogram, percentile, type SerializedHistogram } from "@llmkit/stats";

// 512 KiB of samples. Past this, the histogram's 0.1% error is far below the noise of any measurement.
const MAX_EXACT_COUNT = 65_536;

/** Collects measurements in bounded memory. Percentiles are exact up to 65,536 values, then within 0.1%. */
export class Distribution {
  #histogram = new Histogram();
  /** The sum of the squared deviations from the mean, or NaN where it is unknown. */
  #squaredDeviations = 0;
  /** Every value, until there are too many to keep. */
  #samples: number[] | undefined = [];

  /** A restored distribution takes its percentiles from the histogram, and has no `stdDev`. */
  static fromJSON(json: SerializedHistogram): Distribution {
    const distribution = new Distribution();
    distribution.#histogram = Histogram.fromJSON(json);
    distribution.#samples = undefined;
    distribution.#squaredDeviations = Number.NaN;
    return distribution;
  }

  get count(): number {
    return this.#histogram.count;
  }

  /** Undefined when empty, like `percentile`. */
  get mean(): number | undefined {
    return this.count > 0 ? this.#histogram.mean : undefined;
  }

  /** The population standard deviation, as NumPy's `std` gives it. */
  get stdDev(): number | undefined {
    const isKnown = this.count > 0 && !Number.isNaN(this.#squaredDeviations);
    return isKnown ? Math.sqrt(Math.max(0, this.#squaredDeviations) / this.count) : undefined;
  }

  /** Adds `value`, `times` times. */
  record(value: number, times = 1): void {
    const meanBefore = this.mean ?? value;
    this.#histogram.record(value, times);
    // Welford's update, which stays accurate when the spread is small beside the mean.
    this.#squaredDeviations += times * (value - meanBefore) * (value - (this.mean ?? value));
    if (this.count > MAX_EXACT_COUNT) this.#samples = undefined;
    if (!this.#samples) return;
    for (let i = 0; i < times; i++) this.#samples.push(value);
  }

  percentile(p: number): number | undefined {
    if (this.count === 0) return undefined;
    return this.#samples ? percentile(this.#samples, p) : this.#histogram.percentile(p);
  }

  toJSON(): SerializedHistogram {
    return this.#histogram.toJSON();
  }
}
