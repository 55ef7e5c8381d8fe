// How a layer's work fell on its experts and workers. Only right answers count.

import { sum } from "@llmkit/core";
import { type Case, Distribution } from "@llmkit/results";
import type { Answer } from "../../client/spread.js";
import { expertsOf, keyOf, type Step } from "./steps.js";

export interface Spread {
  addresses: readonly string[];
  /** By layer. */
  owners: ReadonlyMap<number, Int32Array>;
}

export class Loads {
  readonly #spread: Spread;
  readonly #answers = new Map<Step, number>();
  readonly #workers: { slots: number; last: number; times: Distribution }[];
  /** Summed over the requests: the busiest worker's slots over the mean. */
  #imbalance = 0;
  #requests = 0;

  constructor(spread: Spread) {
    this.#spread = spread;
    this.#workers = spread.addresses.map(() => ({ slots: 0, last: 0, times: new Distribution() }));
  }

  add(step: Step, { calls }: Answer): void {
    this.#answers.set(step, (this.#answers.get(step) ?? 0) + 1);
    if (calls.length === 0) return;
    const own = this.#workers.map(() => ({ slots: 0, endedMs: 0 }));
    for (const { worker, slots, endedMs } of calls) {
      own[worker].slots += slots;
      own[worker].endedMs = Math.max(own[worker].endedMs, endedMs);
    }
    const lastMs = Math.max(...own.map(({ endedMs }) => endedMs));
    for (const [index, { slots, endedMs }] of own.entries()) {
      if (slots === 0) continue;
      this.#workers[index].slots += slots;
      this.#workers[index].last += Number(endedMs === lastMs);
      this.#workers[index].times.record(endedMs);
    }
    this.#imbalance += peakOverMean(own.map(({ slots }) => slots));
    this.#requests++;
  }

  values(): Record<string, number | undefined> {
    const answers = [...this.#answers];
    const requests = sum(answers.map(([, count]) => count));
    if (this.#requests === 0) return {};
    const experts = this.#experts();
    const byLayer = [...this.#spread.owners.keys()].map((layer) =>
      experts.filter((row) => row.layer === layer).map(({ tokens }) => tokens),
    );
    const used = byLayer.filter((tokens) => sum(tokens) > 0);
    return {
      active_experts: sum(answers.map(([step, count]) => count * expertsOf(step).length)) / requests,
      expert_imbalance: sum(used.map(peakOverMean)) / used.length,
      worker_imbalance: this.#imbalance / this.#requests,
      slowest_worker_ms: this.#slowest()?.times.mean,
    };
  }

  tables(): Case["tables"] {
    const slowest = this.#slowest();
    const workers = this.#workers.map((worker, index) => {
      const { slots, last, times } = worker;
      return {
        worker: index,
        address: this.#spread.addresses[index],
        requests: times.count,
        tokens: slots,
        ...(times.count > 0 && {
          latencyMeanMs: Number(times.mean),
          latencyP90Ms: Number(times.percentile(90)),
          lastShare: last / this.#requests,
        }),
        slowest: worker === slowest,
      };
    });
    return { workers, experts: this.#experts() };
  }

  #slowest(): { times: Distribution } | undefined {
    return this.#workers
      .filter(({ times }) => times.count > 0)
      .sort((a, b) => Number(b.times.mean) - Number(a.times.mean))[0];
  }

  #experts(): { layer: number; expert: number; worker: number; tokens: number }[] {
    const tokens = new Map<number, number>();
    for (const [{ layer, routing }, count] of this.#answers) {
      for (const id of routing.ids)
        if (id >= 0) tokens.set(keyOf(layer, id), (tokens.get(keyOf(layer, id)) ?? 0) + count);
    }
    return [...this.#spread.owners].flatMap(([layer, owners]) =>
      Array.from(owners, (worker, expert) => ({
        layer,
        expert,
        worker,
        tokens: tokens.get(keyOf(layer, expert)) ?? 0,
      })).filter(({ worker }) => worker >= 0),
    );
  }
}

function peakOverMean(values: readonly number[]): number {
  return (values.reduce((most, value) => Math.max(most, value)) * values.length) / sum(values);
}
