import { groupBy, maxOf, sum } from "@llmkit/core";
import type { PrometheusSample } from "./prometheus.js";

/** One reply of /metrics. Each method combines a metric over its labels, and gives undefined if the page lacks it. */
export class MetricsPage {
  readonly #values = new Map<string, number[]>();

  constructor(samples: readonly PrometheusSample[]) {
    const finite = samples.filter(({ value }) => Number.isFinite(value));
    for (const group of groupBy(finite, ({ name }) => name)) {
      const values = group.map(({ value }) => value);
      this.#values.set(group[0].name, values);
    }
  }

  /** In the order of the page. */
  get names(): string[] {
    return [...this.#values.keys()];
  }

  total(name: string): number | undefined {
    const values = this.#values.get(name);
    return values && sum(values);
  }

  mean(name: string): number | undefined {
    const values = this.#values.get(name);
    return values && sum(values) / values.length;
  }

  max(name: string): number | undefined {
    const values = this.#values.get(name);
    return values && maxOf(values);
  }
}
