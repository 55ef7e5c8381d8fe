// Finds the fewest replicas that meet the latency targets. Each count is judged by simulating a replica under its
// share of the requests. The count grows until it is enough and is then bisected, and a second bisection finds the
// highest request rate that this count holds.
import type { PoolLimit, ReplicaPool } from "@llmkit/results";
import type { Demand } from "../demand/demand.js";
import { newRequests, type PoolRole, type ReplicaModel, type Requests } from "../scheduler/model.js";
import { simulate } from "../scheduler/simulate.js";
import { type Capacity, capacityOf } from "./capacity.js";

/** Nearer to its capacity than this, a replica's queue takes longer to build than the simulation runs. */
const MAX_UTILIZATION = 0.985;
/** Requests that come in clumps can have a slightly lower median ITL than mean-value analysis gives. */
const ITL_BOUND_SLACK = 1.1;
/** With this many times the fewest conceivable replicas, requests never meet, and more replicas would not help. */
const MAX_EXCESS = 2 ** 14;
/** The answer is usually a little above the bound, so the count first grows by this share of it. */
const FIRST_STEP_SHARE = 0.15;
/** A target that equals the idle time must not fail by the rounding of a long clock. */
const ROUNDING_SLACK = 1e-6;
/** A limit of the scheduler is to blame once requests wait for it during this share of the time. */
const BLOCKED_SHARE = 0.02;
/** A percentile rests on at least this many requests beyond it. */
const TAIL_REQUESTS = 50;
const MAX_REQUESTS = 400_000;

/** How long a simulation is. A large batch needs many more requests than itself to settle. */
export interface Precision {
  minRequests: number;
  requestsPerBatchSlot: number;
  /** The highest request rate is found to within this share. */
  rateError: number;
}

export interface PoolSpec {
  role: PoolRole;
  model: ReplicaModel;
  /** In one replica. */
  gpus: number;
  precision: Precision;
  /** The most requests a second whose KV cache one replica can send or receive. */
  transferRate?: number;
}

/** At the percentile. */
export interface Latencies {
  ttftMs: number;
  itlMs: number;
}

interface Trial extends Latencies {
  blockedBy?: PoolLimit;
}

export class PoolSizer {
  readonly #demand: Demand;
  readonly #spec: PoolSpec;
  /** The highest rate of one replica whatever the latencies, and the highest that could meet the ITL target. */
  readonly #saturated: Capacity;
  readonly #withinItl: Capacity;

  constructor(demand: Demand, spec: PoolSpec) {
    const { model, role, transferRate = Infinity } = spec;
    this.#demand = demand;
    this.#spec = spec;
    const capped = (capacity: Capacity): Capacity =>
      transferRate < capacity.requestsPerS
        ? { ...capacity, requestsPerS: transferRate, limit: "KV transfer" }
        : capacity;
    this.#saturated = capped(capacityOf(model, role, demand.workload));
    this.#withinItl = capped(capacityOf(model, role, demand.workload, ITL_BOUND_SLACK * demand.itlMs));
  }

  /** No fewer replicas than this can do. It is not rounded, so that it also tells which of two pools has more room. */
  get replicaBound(): number {
    return this.#demand.requestRate / this.#maxRateOf(1);
  }

  /** The latencies on a replica that has nothing else to do, which are the best that are possible. */
  idle(): Latencies {
    const { input, cached, output } = this.#demand.workload.requestAt(this.#demand.percentile);
    const request = newRequests(1);
    request.inputTokens[0] = input;
    request.cachedTokens[0] = cached;
    request.outputTokens[0] = output;
    const { ttftMs, itlMs } = this.#run([request]);
    return { ttftMs, itlMs };
  }

  meets({ ttftMs, itlMs }: Latencies): boolean {
    return isWithin(ttftMs, this.#demand.ttftMs) && isWithin(itlMs, this.#demand.itlMs);
  }

  /** The fewest replicas that meet the targets, or undefined if no number up to `max` does. */
  fewest(max = Infinity): number | undefined {
    const holds = (replicas: number): boolean => this.meets(this.latencies(replicas));
    const min = Math.ceil(this.replicaBound);
    // Most layouts of a search cannot beat the best so far, and one simulation shows that.
    if (max < min || (max < Infinity && !holds(max))) return undefined;
    let tooFew = min - 1;
    let enough = min;
    while (enough < max && !holds(enough)) {
      if (enough > MAX_EXCESS * min) return undefined;
      tooFew = enough;
      enough = Math.min(max, enough + Math.max(1, Math.ceil(FIRST_STEP_SHARE * min), enough - min));
    }
    while (enough - tooFew > 1) {
      const middle = Math.floor((tooFew + enough) / 2);
      if (holds(middle)) enough = middle;
      else tooFew = middle;
    }
    return enough;
  }

  /** What a pool of this many replicas does under the load, and how much more it would hold. */
  describe(replicas: number): ReplicaPool {
    const { role, gpus, precision } = this.#spec;
    const { ttftMs, itlMs } = this.latencies(replicas);
    let low = this.#demand.requestRate;
    let high = this.#maxRateOf(replicas);
    let limit = this.#withinItl.limit;
    while (high > low * (1 + precision.rateError)) {
      const middle = Math.sqrt(low * high);
      const trial = this.latencies(replicas, middle);
      if (this.meets(trial)) {
        low = middle;
      } else {
        high = middle;
        limit = trial.blockedBy ?? (trial.itlMs > this.#demand.itlMs ? "ITL target" : "TTFT target");
      }
    }
    return {
      replicas,
      gpus: replicas * gpus,
      ttftMs: role === "decode" ? undefined : ttftMs,
      itlMs: role === "prefill" ? undefined : itlMs,
      maxRequestRate: low,
      limit,
    };
  }

  /** About how many requests a replica decodes at once. */
  meanBatch(replicas: number, requestRate: number = this.#demand.requestRate): number {
    const { itlMs, osl } = this.#demand;
    // By Little's law, it is the replica's request rate times the time that a request decodes.
    return Math.min(this.#withinItl.batch, ((requestRate / replicas) * osl * itlMs) / 1000);
  }

  latencies(replicas: number, requestRate: number = this.#demand.requestRate): Trial {
    const { workload, percentile } = this.#demand;
    const { model, precision } = this.#spec;
    const wanted = Math.max(
      precision.minRequests,
      precision.requestsPerBatchSlot * this.meanBatch(replicas, requestRate),
      TAIL_REQUESTS / (1 - percentile / 100),
    );
    const count = Math.ceil(Math.min(MAX_REQUESTS, wanted));
    const cacheTokens = (model.groups * model.pool.capacity) / model.pool.perToken;
    return this.#run(workload.sample({ replicas, requestRate, count, cacheTokens }));
  }

  #maxRateOf(replicas: number): number {
    return replicas * Math.min(MAX_UTILIZATION * this.#saturated.requestsPerS, this.#withinItl.requestsPerS);
  }

  #run(samples: Requests[]): Trial {
    const { workload, percentile } = this.#demand;
    const ttfts: number[] = [];
    const itls: number[] = [];
    const blockedShares = { kv: 0, running: 0 };
    for (const requests of samples) {
      const { arrivalMs, outputTokens } = requests;
      const { firstTokenMs, lastTokenMs, blockedMs } = simulate(this.#spec.model, this.#spec.role, requests);
      const end = (1 - workload.margins.end) * arrivalMs.length;
      for (let index = Math.floor(workload.margins.start * arrivalMs.length); index < end; index++) {
        ttfts.push(firstTokenMs[index] - arrivalMs[index]);
        if (outputTokens[index] > 1)
          itls.push((lastTokenMs[index] - firstTokenMs[index]) / (outputTokens[index] - 1));
      }
      const totalMs = samples.length * lastTokenMs[arrivalMs.length - 1];
      blockedShares.kv += blockedMs.kv / totalMs;
      blockedShares.running += blockedMs.running / totalMs;
    }
    const trial = { ttftMs: valueAt(ttfts, percentile), itlMs: valueAt(itls, percentile) };
    if (blockedShares.kv > BLOCKED_SHARE) return { ...trial, blockedBy: "KV cache" };
    return blockedShares.running > BLOCKED_SHARE ? { ...trial, blockedBy: "running limit" } : trial;
  }
}

export function isWithin(ms: number, targetMs: number): boolean {
  return ms <= targetMs * (1 + ROUNDING_SLACK);
}

/** By the nearest rank, so that the stated share of the requests is really within it. */
function valueAt(values: number[], percentile: number): number {
  return Float64Array.from(values).sort()[Math.ceil((values.length * percentile) / 100) - 1] ?? 0;
}
