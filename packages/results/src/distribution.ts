import { Histogram, percentile, type SerializedHistogram } from "@llmkit/stats";

// 512 KiB of samples. Past this, the histogram's 0.1% error is far below the noise of any measurement.
const EXACT_UP_TO = 65_536;

/** Collects measurements in bounded memory. Percentiles are exact up to 65,536 values, then within 0.1%. */
export class Distribution {
  readonly #histogram = new Histogram();
  #samples: number[] | undefined = [];

  get count(): number {
    return this.#histogram.count;
  }

  /** Undefined when empty, like `percentile`. */
  get mean(): number | undefined {
    return this.count > 0 ? this.#histogram.mean : undefined;
  }

  record(value: number): void {
    this.#histogram.record(value);
    if (this.count > EXACT_UP_TO) this.#samples = undefined;
    this.#samples?.push(value);
  }

  percentile(p: number): number | undefined {
    if (this.count === 0) return undefined;
    return this.#samples ? percentile(this.#samples, p) : this.#histogram.percentile(p);
  }

  toJSON(): SerializedHistogram {
    return this.#histogram.toJSON();
  }
}
