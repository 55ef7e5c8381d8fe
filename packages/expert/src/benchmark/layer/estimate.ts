// What a layer's latency implies for decoding with the whole model.
import { buildCase, type Case, type Measurement } from "@llmkit/results";
import { decodeMetrics } from "../metrics.js";

/** One repeat's latencies, by who serves the layer: workers that hold different layers may differ in speed. */
export class StepTime {
  readonly #holdersOf: ReadonlyMap<number, string>;
  readonly #groups = new Map<string | undefined, { ms: number; requests: number }>();

  /** For each MoE layer of the model, a name for the workers that hold it. */
  constructor(holdersOf: ReadonlyMap<number, string>) {
    this.#holdersOf = holdersOf;
  }

  add(layer: number, latencyMs: number): void {
    const { ms = 0, requests = 0 } = this.#groups.get(this.#holdersOf.get(layer)) ?? {};
    this.#groups.set(this.#holdersOf.get(layer), { ms: ms + latencyMs, requests: requests + 1 });
  }

  /** Each layer takes the mean of those with the same workers, or `meanMs` if none of them was measured. */
  total(meanMs: number): number {
    if (this.#groups.size === 1) return this.#holdersOf.size * meanMs;
    return [...this.#holdersOf.values()].reduce((sum, holders) => {
      const { ms = meanMs, requests = 1 } = this.#groups.get(holders) ?? {};
      return sum + ms / requests;
    }, 0);
  }
}

export interface Decoding {
  measurements: readonly Measurement[];
  /** One for each measurement. */
  times: readonly StepTime[];
  moeLayers: number;
  tokensInFlight: number;
}

/** As if nothing but the routed experts took time. A failed request's tokens were not in flight, so it gives none. */
export function estimateDecode(
  measured: Case,
  { measurements, times, moeLayers, tokensInFlight }: Decoding,
): Case[] {
  if (!measured.metrics.active_experts || measured.metrics.failed_requests.value > 0) return [];
  const built = buildCase({
    name: `${measured.name} decode`,
    source: "estimated",
    params: { ...measured.params, moeLayers },
    settings: measured.settings,
    metrics: decodeMetrics,
    measurements: measurements.map(({ startedAt, durationS, complete, distributions, forMerge }, repeat) => {
      const stepMs = times[repeat].total(Number(distributions?.latency_ms.mean));
      const values = { decode_step_ms: stepMs, decode_tokens_per_s: (1000 * tokensInFlight) / stepMs };
      const weights = { decode_step_ms: distributions?.latency_ms.count ?? 0 };
      return { startedAt, durationS, complete, values, forMerge: forMerge && { steps: {}, weights } };
    }),
  });
  return [{ ...built.case, complete: measured.complete }];
}
