// Finds the fewest replicas that meet the latency targets. Each count is judged by simulating a replica under its
// share of the requests. The count grows until it is enough and is then bisected, and a second bisection finds the
// highest request rate that this count holds.
import type { ReplicaPool } from "@llmkit/results";
import type { Demand } from "../demand/demand.js";
import { newRequests, type PoolRole, type ReplicaModel } from "../scheduler/model.js";
import { type Capacity, capacityOf } from "./capacity.js";
import { findLimit, isWithin, type Latencies, latenciesOf, type Trial } from "./trial.js";

/** Nearer to its capacity than this, a replica's queue takes longer to build than the simulation runs. */
const MAX_UTILIZATION = 0.985;
/** Requests that come in clumps can have a slightly lower median ITL than mean-value analysis gives. */
const ITL_BOUND_SLACK = 1.1;
/** With this many times the fewest conceivable replicas, requests never meet, and more replicas would not help. */
const MAX_EXCESS = 2 ** 14;
/** The answer is usually a little above the bound, so the count first grows by this share of it. */
const FIRST_STEP_SHARE = 0.15;
/** A percentile rests on at least this many requests beyond it. */
const TAIL_REQUESTS = 20;
const MAX_REQUESTS = 400_000;
/** How many of a decode replica's attention groups are simulated. */
const SIMULATED_GROUPS = 2;

/** How long a simulation is. A large batch needs many more requests than itself to settle. */
export interface Precision {
  minRequests: number;
  requestsPerBatchSlot: number;
  /** The bisections for the count of replicas and for the highest request rate stop within this share of the answer. */
  tolerance: number;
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
    return latenciesOf({ ...this.#spec, demand: this.#demand, samples: [request] });
  }

  meets({ ttftMs, itlMs }: Latencies): boolean {
    return isWithin(ttftMs, this.#demand.ttftMs) && isWithin(itlMs, this.#demand.itlMs);
  }

  /** The fewest replicas that meet the targets, or undefined if no number up to `max` does. */
  fewest(max = Infinity): number | undefined {
    const holds = (replicas: number): boolean => !findLimit(this.#trialOf(replicas));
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
    while (enough - tooFew > Math.max(1, this.#spec.precision.tolerance * enough)) {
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
    while (high > low * (1 + precision.tolerance)) {
      const middle = Math.sqrt(low * high);
      const found = findLimit(this.#trialOf(replicas, middle));
      if (found) high = middle;
      else low = middle;
      limit = found ?? limit;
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

  latencies(replicas: number): Latencies {
    return latenciesOf(this.#trialOf(replicas));
  }

  #trialOf(replicas: number, requestRate: number = this.#demand.requestRate): Trial {
    const demand = this.#demand;
    const { role, precision } = this.#spec;
    const { model, parts } = simulatedPartOf(this.#spec.model, role);
    const wanted = Math.max(
      precision.minRequests,
      (precision.requestsPerBatchSlot * this.meanBatch(replicas, requestRate)) / parts,
      TAIL_REQUESTS / (1 - demand.percentile / 100),
    );
    const count = Math.ceil(Math.min(MAX_REQUESTS, wanted));
    const cacheTokens = (model.groups * model.pool.capacity) / model.pool.perToken;
    const samples = demand.workload.sample({ replicas: replicas * parts, requestRate, count, cacheTokens });
    return { model, role, demand, samples };
  }

  #maxRateOf(replicas: number): number {
    return replicas * Math.min(MAX_UTILIZATION * this.#saturated.requestsPerS, this.#withinItl.requestsPerS);
  }
}

/**
 * The attention groups of a decode replica never wait for each other's prompts, and their batches are alike. So the
 * replica is cut into equal `parts`, and only one is simulated. Its steps still count the tokens of all the parts,
 * since the experts serve them together.
 */
function simulatedPartOf(model: ReplicaModel, role: PoolRole): { model: ReplicaModel; parts: number } {
  const parts = model.groups / SIMULATED_GROUPS;
  if (role !== "decode" || !Number.isInteger(parts) || parts === 1) return { model, parts: 1 };
  const stepMs: ReplicaModel["stepMs"] = (work) =>
    model.stepMs({ ...work, allTokens: parts * Number(work.allTokens) });
  return { model: { ...model, groups: SIMULATED_GROUPS, stepMs }, parts };
}
