// Estimates decoding with the whole model from single layers. A decode step goes through every MoE layer in turn, so
// its time is the sum of their mean times. Nothing but the routed experts is counted.
//
// An engine that computes the experts itself pays only for the kernels. One with remote workers waits for each layer's
// whole round trip.
import { maxOf, sum } from "@llmkit/core";
import { buildCase, type Case, type Measurement } from "@llmkit/results";
import type { Answer, WorkerCall } from "../../client/spread.js";
import { decodeMetrics } from "../metrics.js";
import { shareOfPass } from "../tally.js";

/** Adds up one time for each request, by the kind of its layer. */
class LayerTimes {
  readonly #kindByLayer: ReadonlyMap<number, string>;
  readonly #byKind = new Map<string | undefined, { totalMs: number; requests: number }>();

  constructor(kindByLayer: ReadonlyMap<number, string>) {
    this.#kindByLayer = kindByLayer;
  }

  add(layer: number, ms: number): void {
    const kind = this.#kindByLayer.get(layer);
    const times = this.#byKind.get(kind) ?? { totalMs: 0, requests: 0 };
    times.totalMs += ms;
    times.requests++;
    this.#byKind.set(kind, times);
  }

  /** Each layer takes the mean of its kind, or of all requests if none of its kind was measured. */
  stepMs(): number {
    const measured = [...this.#byKind.values()];
    const overall = {
      totalMs: sum(measured.map(({ totalMs }) => totalMs)),
      requests: sum(measured.map(({ requests }) => requests)),
    };
    const layers = [...this.#kindByLayer.values()].map((kind) => this.#byKind.get(kind) ?? overall);
    return sum(layers.map(({ totalMs, requests }) => totalMs / requests));
  }
}

/** One repeat's times. The compute time is NaN if a worker did not tell it. */
export class StepTime {
  readonly latency: LayerTimes;
  readonly compute: LayerTimes;

  /** Layers of one kind have the same format and the same workers, and so take the same time. */
  constructor(kindByLayer: ReadonlyMap<number, string>) {
    this.latency = new LayerTimes(kindByLayer);
    this.compute = new LayerTimes(kindByLayer);
  }

  add(layer: number, { latencyMs, calls }: Answer): void {
    this.latency.add(layer, latencyMs);
    this.compute.add(layer, computeMsOf(calls));
  }
}

/** Workers compute at the same time, so a request takes as long as the one that works longest for it. */
function computeMsOf(calls: readonly WorkerCall[]): number {
  const msByWorker = new Map<number, number>();
  for (const call of calls) {
    const ms = Number(shareOfPass(call)) * Number(call.timing?.computeMs);
    if (Number.isNaN(ms)) return Number.NaN;
    msByWorker.set(call.worker, (msByWorker.get(call.worker) ?? 0) + ms);
  }
  return maxOf([0, ...msByWorker.values()]);
}

export interface DecodeInputs {
  measurements: readonly Measurement[];
  /** One for each measurement. */
  stepTimes: readonly StepTime[];
  moeLayers: number;
  batchSize: number;
  requestsInFlight: number;
  /** Whether the requests went over gRPC. */
  isRemote: boolean;
}

/** Gives one estimated case, or none after a failed request, whose tokens were not really in flight. */
export function estimateDecode(measured: Case, inputs: DecodeInputs): Case[] {
  const { stepTimes, moeLayers, batchSize, requestsInFlight, isRemote } = inputs;
  if (!measured.metrics.active_experts || measured.metrics.failed_requests.value > 0) return [];
  const tokensPerSecond = (stepMs: number): number => (1000 * batchSize * requestsInFlight) / stepMs;
  const measurements = inputs.measurements.map((measurement, repeat) => {
    const { startedAt, durationS, complete, forMerge } = measurement;
    const { compute, latency } = stepTimes[repeat];
    // A request owns only its share of a pass, so a step of all those in flight takes the sum of theirs.
    const stepMs = requestsInFlight * compute.stepMs();
    const values = {
      decode_step_ms: stepMs,
      decode_tokens_per_s: tokensPerSecond(stepMs),
      remote_decode_step_ms: isRemote ? latency.stepMs() : undefined,
      remote_decode_tokens_per_s: isRemote ? tokensPerSecond(latency.stepMs()) : undefined,
    };
    const requests = measurement.distributions?.latency_ms.count ?? 0;
    const weights = { decode_step_ms: requests, remote_decode_step_ms: requests };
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
