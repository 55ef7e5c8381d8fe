// Finds the fewest replicas that meet the latency targets. Each count is judged by simulating one replica under its
// share of the arrivals. The count is doubled until it is enough and then bisected, and a second bisection finds the
// highest request rate that this count holds.
import type { ReplicaPool } from "@llmkit/results";
import type { Demand } from "../options.js";
import { ArrivalGaps } from "./arrivals.js";
import { capacityOf, type RequestLatencies, type ServiceModel, simulate } from "./queue.js";
import type { Replica } from "./replica.js";

/** The search gives up here, far beyond any real deployment. */
const MAX_REPLICAS = 2 ** 40;
/** Nearer to its capacity than this, a replica's queue takes longer to build than the simulation runs. */
const MAX_UTILIZATION = 0.985;
const RATE_BISECTIONS = 11;
/** A target that equals the idle time must not fail by the rounding of a long clock. */
const ROUNDING_SLACK = 1e-6;

export type PoolRole = "prefill" | "decode" | "colocated";

export class PoolSizer {
  readonly #demand: Demand;
  readonly #replica: Replica;
  readonly #gaps: ArrivalGaps;
  readonly #stepMs: Float64Array;

  constructor(demand: Demand, replica: Replica) {
    this.#demand = demand;
    this.#replica = replica;
    this.#gaps = new ArrivalGaps(demand.seed, replica.maxBatch);
    const batchSizes = Math.max(1, replica.maxBatch) + 1;
    this.#stepMs = new Float64Array(batchSizes).map((_, batch) => replica.stepMs(Math.max(1, batch)));
  }

  /** The fewest replicas in a role that meet the targets, or undefined if no number does. */
  size(role: PoolRole): ReplicaPool | undefined {
    const { requestRate, ttftMs, itlMs, percentile, routing } = this.#demand;
    const { prefillRanks, prefillGpus, decodeGpus } = this.#replica;
    const model = this.#serviceModel(role);
    const missesWhenIdle = model.prefillMs > ttftMs || (model.steps > 0 && model.stepMs[1] > itlMs);
    if (model.maxBatch === 0 || missesWhenIdle) return undefined;

    // Each rank of a prefill replica has a queue of its own. The ranks of a co-located replica prefill side by side
    // only when their requests happen to meet, so the plan counts on none of that.
    const queues = role === "prefill" ? prefillRanks : 1;
    const latenciesAt = (replicas: number, rate: number): RequestLatencies => {
      const takingTurns = routing === "random" ? queues : replicas * queues;
      return simulate(model, rate / replicas / queues, this.#gaps.forOneOf(takingTurns));
    };
    const maxRateOf = (replicas: number): number => MAX_UTILIZATION * replicas * queues * capacityOf(model);
    const meetsTargets = (replicas: number, rate: number): boolean => {
      if (rate > maxRateOf(replicas)) return false;
      const latencies = latenciesAt(replicas, rate);
      return isWithin(latencies.ttftMs, ttftMs, percentile) && isWithin(latencies.itlMs, itlMs, percentile);
    };

    const minReplicas = Math.ceil(requestRate / maxRateOf(1));
    const replicas = findFewest(minReplicas, (count) => meetsTargets(count, requestRate));
    if (replicas === undefined) return undefined;
    const latencies = latenciesAt(replicas, requestRate);
    return {
      replicas,
      gpus: replicas * (role === "prefill" ? prefillGpus : decodeGpus),
      ttftMs: role === "decode" ? undefined : valueAt(latencies.ttftMs, percentile),
      itlMs: role === "prefill" ? undefined : valueAt(latencies.itlMs, percentile),
      maxRequestRate: findHighestRate(requestRate, maxRateOf(replicas), (rate) =>
        meetsTargets(replicas, rate),
      ),
    };
  }

  #serviceModel(role: PoolRole): ServiceModel {
    return {
      prefillMs: role === "decode" ? 0 : this.#replica.prefillMs,
      steps: role === "prefill" ? 0 : this.#demand.osl - 1,
      maxBatch: role === "prefill" ? 1 : this.#replica.maxBatch,
      stepMs: this.#stepMs,
    };
  }
}

function nearestRank(count: number, percentile: number): number {
  return Math.ceil((count * percentile) / 100);
}

/** Sorts `values` in place. */
function valueAt(values: Float64Array, percentile: number): number {
  return values.sort()[nearestRank(values.length, percentile) - 1];
}

/** Whether the percentile of `times` is within the target. Counting is quicker than sorting. */
function isWithin(times: Float64Array, targetMs: number, percentile: number): boolean {
  const limitMs = targetMs * (1 + ROUNDING_SLACK);
  let within = 0;
  for (const ms of times) {
    if (ms <= limitMs) within++;
  }
  return within >= nearestRank(times.length, percentile);
}

function findFewest(min: number, isEnough: (count: number) => boolean): number | undefined {
  let tooFew = min - 1;
  let enough = min;
  while (!isEnough(enough)) {
    if (enough > MAX_REPLICAS) return undefined;
    tooFew = enough;
    enough *= 2;
  }
  while (enough - tooFew > 1) {
    const middle = Math.floor((tooFew + enough) / 2);
    if (isEnough(middle)) enough = middle;
    else tooFew = middle;
  }
  return enough;
}

/** Bisects on a log scale, from a rate that is known to hold. */
function findHighestRate(minRate: number, maxRate: number, holds: (rate: number) => boolean): number {
  let low = minRate;
  let high = maxRate;
  for (let round = 0; round < RATE_BISECTIONS; round++) {
    const middle = Math.sqrt(low * high);
    if (holds(middle)) low = middle;
    else high = middle;
  }
  return low;
}
