// How a layer's work fell on its experts and workers. Only right answers count.
import { maxOf, sum } from "@llmkit/core";
import { type Case, Distribution } from "@llmkit/results";
import type { Answer } from "../../client/spread.js";
import { expertKey, expertsOf, type LayerRequest } from "./requests.js";

/** Which worker serves each expert. */
export interface ExpertAssignment {
  /** Each worker's address. */
  addresses: readonly string[];
  /** For each layer, each expert's worker, or -1. */
  owners: ReadonlyMap<number, Int32Array>;
}

interface WorkerLoad {
  slots: number;
  /** The requests in which this worker was the last to answer. */
  answeredLast: number;
  /** The time from the start of each request to this worker's answer. */
  times: Distribution;
}

type ExpertRow = { layer: number; expert: number; worker: number; tokens: number };

export class Loads {
  readonly #assignment: ExpertAssignment;
  /** How often each request of the cycle was answered. */
  readonly #answerCounts = new Map<LayerRequest, number>();
  readonly #workers: WorkerLoad[];
  /** The sum, over the requests, of the busiest worker's slots over the mean worker's. */
  #imbalanceSum = 0;
  /** The requests that reached at least one worker. */
  #sentRequests = 0;

  constructor(assignment: ExpertAssignment) {
    this.#assignment = assignment;
    this.#workers = assignment.addresses.map(() => ({
      slots: 0,
      answeredLast: 0,
      times: new Distribution(),
    }));
  }

  add(request: LayerRequest, { calls }: Answer): void {
    this.#answerCounts.set(request, (this.#answerCounts.get(request) ?? 0) + 1);
    if (calls.length === 0) return;
    // A worker may get several calls for one request, and has answered when the last of them ends.
    const byWorker = this.#workers.map(() => ({ slots: 0, endedMs: 0 }));
    for (const { worker, slots, endedMs } of calls) {
      byWorker[worker].slots += slots;
      byWorker[worker].endedMs = Math.max(byWorker[worker].endedMs, endedMs);
    }
    const lastMs = maxOf(byWorker.map(({ endedMs }) => endedMs));
    for (const [index, { slots, endedMs }] of byWorker.entries()) {
      if (slots === 0) continue;
      const worker = this.#workers[index];
      worker.slots += slots;
      worker.times.record(endedMs);
      if (endedMs === lastMs) worker.answeredLast++;
    }
    this.#imbalanceSum += maxOverMean(byWorker.map(({ slots }) => slots));
    this.#sentRequests++;
  }

  values(): Record<string, number | undefined> {
    if (this.#sentRequests === 0) return {};
    let answers = 0;
    let expertsReached = 0;
    for (const [request, count] of this.#answerCounts) {
      answers += count;
      expertsReached += count * expertsOf(request).length;
    }
    const expertRows = this.#expertRows();
    const tokensByLayer = [...this.#assignment.owners.keys()].map((layer) =>
      expertRows.filter((row) => row.layer === layer).map(({ tokens }) => tokens),
    );
    const usedLayers = tokensByLayer.filter((tokens) => sum(tokens) > 0);
    return {
      active_experts: expertsReached / answers,
      expert_imbalance: sum(usedLayers.map(maxOverMean)) / usedLayers.length,
      worker_imbalance: this.#imbalanceSum / this.#sentRequests,
      slowest_worker_ms: this.#slowestWorker()?.times.mean,
    };
  }

  tables(): Case["tables"] {
    const slowest = this.#slowestWorker();
    const workers = this.#workers.map((worker, index) => {
      const { slots, answeredLast, times } = worker;
      const timing = times.count > 0 && {
        latencyMeanMs: Number(times.mean),
        latencyP90Ms: Number(times.percentile(90)),
        lastShare: answeredLast / this.#sentRequests,
      };
      return {
        worker: index,
        address: this.#assignment.addresses[index],
        requests: times.count,
        tokens: slots,
        ...timing,
        slowest: worker === slowest,
      };
    });
    return { workers, experts: this.#expertRows() };
  }

  #slowestWorker(): WorkerLoad | undefined {
    const answering = this.#workers.filter(({ times }) => times.count > 0);
    return answering.sort((a, b) => Number(b.times.mean) - Number(a.times.mean))[0];
  }

  /** A row for each expert that a worker serves, even if it got no token. */
  #expertRows(): ExpertRow[] {
    const tokensByKey = new Map<number, number>();
    for (const [{ layer, routing }, count] of this.#answerCounts) {
      for (const id of routing.ids) {
        if (id < 0) continue;
        const key = expertKey(layer, id);
        tokensByKey.set(key, (tokensByKey.get(key) ?? 0) + count);
      }
    }
    const rows: ExpertRow[] = [];
    for (const [layer, owners] of this.#assignment.owners) {
      for (const [expert, worker] of owners.entries()) {
        if (worker < 0) continue;
        rows.push({ layer, expert, worker, tokens: tokensByKey.get(expertKey(layer, expert)) ?? 0 });
      }
    }
    return rows;
  }
}

function maxOverMean(values: readonly number[]): number {
  return (maxOf(values) * values.length) / sum(values);
}
