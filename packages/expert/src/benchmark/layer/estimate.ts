// Estimates decoding with the whole model from the latency of single layers. A decode step goes through every MoE
// layer in turn, so its time is the sum of their mean latencies. Nothing but the routed experts is counted.
import { buildCase, type Case, type Measurement } from "@llmkit/results";
import { decodeMetrics } from "../metrics.js";

/** One repeat's latencies, grouped by the workers that hold the layer, since workers may differ in speed. */
export class StepTime {
  readonly #holdersByLayer: ReadonlyMap<number, string>;
  readonly #latencyByHolders = new Map<string | undefined, { totalMs: number; requests: number }>();

  /** `holdersByLayer` has, for each MoE layer of the model, a name for the set of workers that hold it. */
  constructor(holdersByLayer: ReadonlyMap<number, string>) {
    this.#holdersByLayer = holdersByLayer;
  }

  add(layer: number, latencyMs: number): void {
    const holders = this.#holdersByLayer.get(layer);
    const latency = this.#latencyByHolders.get(holders) ?? { totalMs: 0, requests: 0 };
    latency.totalMs += latencyMs;
    latency.requests++;
    this.#latencyByHolders.set(holders, latency);
  }

  /** Each layer takes the mean of the layers with the same workers, or `meanMs` if none of those was measured. */
  total(meanMs: number): number {
    if (this.#latencyByHolders.size === 1) return this.#holdersByLayer.size * meanMs;
    let stepMs = 0;
    for (const holders of this.#holdersByLayer.values()) {
      const latency = this.#latencyByHolders.get(holders);
      stepMs += latency ? latency.totalMs / latency.requests : meanMs;
    }
    return stepMs;
  }
}

export interface DecodeInputs {
  measurements: readonly Measurement[];
  /** One for each measurement. */
  stepTimes: readonly StepTime[];
  moeLayers: number;
  tokensInFlight: number;
}

/** Gives one estimated case, or none after a failed request, whose tokens were not really in flight. */
export function estimateDecode(measured: Case, inputs: DecodeInputs): Case[] {
  const { stepTimes, moeLayers, tokensInFlight } = inputs;
  if (!measured.metrics.active_experts || measured.metrics.failed_requests.value > 0) return [];
  const measurements = inputs.measurements.map((measurement, repeat) => {
    const { startedAt, durationS, complete, forMerge } = measurement;
    const latency = measurement.distributions?.latency_ms;
    const stepMs = stepTimes[repeat].total(Number(latency?.mean));
    const values = { decode_step_ms: stepMs, decode_tokens_per_s: (1000 * tokensInFlight) / stepMs };
    const weights = { decode_step_ms: latency?.count ?? 0 };
    return { startedAt, durationS, complete, values, forMerge: forMerge && { steps: {}, weights } };
  });
  const built = buildCase({
    name: `${measured.name} decode`,
    source: "estimated",
    params: { ...measured.params, moeLayers },
    settings: measured.settings,
    metrics: decodeMetrics,
    measurements,
  });
  return [{ ...built.case, complete: measured.complete }];
}
