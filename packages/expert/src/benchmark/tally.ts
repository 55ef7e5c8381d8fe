import { flopsPerToken } from "@llmkit/expert-compute";
import { Timeline } from "@llmkit/ranks";
import { Distribution, type Measurement } from "@llmkit/results";
import type { Answer, WorkerCall } from "../client/spread.js";

/** This many are enough to tell causes apart, and bound the memory even if each message is unique. */
const CAUSES_KEPT = 5;

/** The part of its pass that a call takes, where the server tells. */
export function shareOfPass({ slots, timing }: WorkerCall): number | undefined {
  // A pass cannot be smaller than a request in it, so such a timing header is not to be trusted.
  return timing && timing.passTokens >= slots ? slots / timing.passTokens : undefined;
}

/** Adds up one repeat. A failed request adds only to the failures and to the wall time. */
export class AnswerTally {
  completed = 0;
  failed = 0;
  wrong = 0;
  /** Completed requests that had no slot for any worker, so that nothing was sent. */
  unsent = 0;
  /** How often a busy worker refused a call of a request that was completed in the end. */
  retries = 0;
  /** How many requests failed with each message. */
  readonly causes = new Map<string, number>();
  readonly #batchSize: number;
  readonly #requestsBySecond: number[] = [];
  #wireBytes = 0;
  // Each request owns its share of its pass, so merged passes count once, and other clients' tokens not at all.
  readonly #shares = { slots: 0, reads: 0, flops: 0, weightBytes: 0, computeMs: 0 };
  readonly #distributions = {
    latency_ms: new Distribution(),
    compute_ms: new Distribution(),
    queue_ms: new Distribution(),
    serialization_ms: new Distribution(),
    transport_ms: new Distribution(),
  };

  /** When the work was done, so that a merge can find the rates while all ranks ran. Only a rank keeps them. */
  readonly #timelines?: Record<"requests" | "wireBytes", Timeline>;

  constructor(batchSize: number, isRank = false) {
    this.#batchSize = batchSize;
    if (isRank) this.#timelines = { requests: new Timeline(), wireBytes: new Timeline() };
  }

  /** `atMs` is when the answer arrived, counted from the start of the repeat. */
  addAnswer({ latencyMs, serializationMs, timing, calls, retries }: Answer, atMs: number): void {
    const second = Math.floor(atMs / 1000);
    while (this.#requestsBySecond.length <= second) this.#requestsBySecond.push(0);
    this.#requestsBySecond[second]++;
    this.completed++;
    this.retries += retries;
    for (const call of calls) this.#addCall(call);
    if (this.#timelines) {
      // No work is done for a request while it waits in a queue.
      const fromMs = atMs - latencyMs + (timing?.queueMs ?? 0);
      this.#timelines.requests.add(1, fromMs, atMs);
      for (const { wireBytes } of calls) this.#timelines.wireBytes.add(wireBytes, fromMs, atMs);
    }
    const { latency_ms, compute_ms, queue_ms, serialization_ms, transport_ms } = this.#distributions;
    latency_ms.record(latencyMs);
    if (calls.length === 0) {
      this.unsent++;
      compute_ms.record(0);
      queue_ms.record(0);
      transport_ms.record(0);
      serialization_ms.record(latencyMs);
    }
    if (!timing) return;

    const serialization = serializationMs + timing.serializationMs;
    compute_ms.record(timing.computeMs);
    queue_ms.record(timing.queueMs);
    serialization_ms.record(serialization);
    transport_ms.record(Math.max(0, latencyMs - timing.computeMs - timing.queueMs - serialization));
  }

  #addCall(call: WorkerCall): void {
    const { wireBytes, slots, timing, server } = call;
    this.#wireBytes += wireBytes;
    const share = shareOfPass(call);
    if (!timing || !server || share === undefined) return;
    this.#shares.slots += slots;
    this.#shares.reads += share * timing.passExperts;
    this.#shares.flops += slots * flopsPerToken(server);
    this.#shares.weightBytes += share * (timing.passBytes ?? timing.passExperts * server.weightBytes);
    this.#shares.computeMs += share * timing.computeMs;
  }

  addFailure(cause: string, wrong: boolean): void {
    this.failed++;
    if (wrong) this.wrong++;
    if (this.causes.has(cause) || this.causes.size < CAUSES_KEPT) {
      this.causes.set(cause, (this.causes.get(cause) ?? 0) + 1);
    }
  }

  figures(durationS: number): Pick<Measurement, "values" | "distributions" | "perSecond" | "forMerge"> {
    const tokens = this.completed * this.#batchSize;
    const { latency_ms, compute_ms } = this.#distributions;
    // With no answer there is no rate to speak of.
    const perSecond = (amount: number): number | undefined =>
      this.completed > 0 ? amount / durationS : undefined;
    const shares = this.#shares.computeMs > 0 ? this.#shares : undefined;
    // An amount per millisecond, divided by 1e6, is in billions per second.
    const gigaPerComputeSecond = (amount: number): number => amount / this.#shares.computeMs / 1e6;
    const seconds = Math.max(Math.ceil(durationS), this.#requestsBySecond.length);
    const requests = Array.from({ length: seconds }, (_, second) => this.#requestsBySecond[second] ?? 0);
    return {
      values: {
        tokens_per_s: perSecond(tokens),
        requests_per_s: perSecond(this.completed),
        wire_gb_per_s: perSecond(this.#wireBytes / 1e9),
        completed: this.completed,
        failed_requests: this.failed,
        total_tokens: tokens,
        effective_batch: shares && shares.slots / shares.reads,
        gflops: shares && gigaPerComputeSecond(shares.flops),
        weights_gb_per_s: shares && gigaPerComputeSecond(shares.weightBytes),
      },
      // The parts add up to the latency only if every request has them.
      distributions: compute_ms.count < latency_ms.count ? { latency_ms } : this.#distributions,
      perSecond: { requests, tokens: requests.map((count) => count * this.#batchSize) },
      forMerge: this.#forMerge(),
    };
  }

  #forMerge(): Measurement["forMerge"] {
    if (!this.#timelines) return undefined;
    const { requests, wireBytes } = this.#timelines;
    const { reads, computeMs } = this.#shares;
    return {
      steps: {
        requests: requests.toSteps(),
        tokens: requests.toSteps(1 / this.#batchSize),
        wire_gb_per_s: wireBytes.toSteps(1e9),
      },
      weights: {
        effective_batch: reads,
        gflops: computeMs,
        weights_gb_per_s: computeMs,
        active_experts: this.completed,
        worker_imbalance: this.completed - this.unsent,
      },
    };
  }
}
