import type { Demand } from "./options.js";
import { capacityOf, type Engine, gapMaker, simulate, type Times } from "./queue.js";
import type { Replica } from "./replica.js";

const MOST_REPLICAS = 2 ** 40;
/** So near its capacity, a queue takes longer to build than the simulation runs. */
const MOST_LOAD = 0.985;
const RATE_ROUNDS = 11;

export type Role = "prefill" | "decode" | "colocated";

export interface Pool {
  replicas: number;
  gpus: number;
  /** At the percentile. A prefill pool has only the first, and a decode pool only the second. */
  ttftMs?: number;
  itlMs?: number;
  /** The most requests a second with which these replicas meet the targets. */
  maxRequestRate: number;
}

/** Gives the fewest replicas in a role that meet the targets, or undefined if no number does. */
export function poolSizer(demand: Demand, replica: Replica): (role: Role) => Pool | undefined {
  const gapsFor = gapMaker(demand.seed, replica.maxBatch);
  const stepMs = new Float64Array(Math.max(1, replica.maxBatch) + 1).map((_, batch) =>
    replica.stepMs(Math.max(1, batch)),
  );

  return (role) => {
    const lanes = role === "prefill" ? replica.prefillLanes : 1;
    const engine: Engine = {
      // Ranks prefill side by side only when their requests happen to meet, so a shared replica counts on none of that.
      prefillMs: role === "decode" ? 0 : replica.prefillMs,
      steps: role === "prefill" ? 0 : demand.osl - 1,
      maxBatch: role === "prefill" ? 1 : replica.maxBatch,
      stepMs,
    };
    if (
      engine.maxBatch === 0 ||
      engine.prefillMs > demand.ttftMs ||
      (engine.steps > 0 && stepMs[1] > demand.itlMs)
    )
      return undefined;

    const timesAt = (replicas: number, rate: number): Times =>
      simulate(
        engine,
        rate / replicas / lanes,
        gapsFor(demand.routing === "random" ? lanes : replicas * lanes),
      );
    const ceiling = (replicas: number): number => MOST_LOAD * replicas * lanes * capacityOf(engine);
    const meets = (replicas: number, rate: number): boolean => {
      if (rate > ceiling(replicas)) return false;
      const { ttftMs, itlMs } = timesAt(replicas, rate);
      return holds(ttftMs, demand.ttftMs, demand.percentile) && holds(itlMs, demand.itlMs, demand.percentile);
    };

    const replicas = fewest(Math.ceil(demand.requestRate / ceiling(1)), (count) =>
      meets(count, demand.requestRate),
    );
    if (replicas === undefined) return undefined;
    let [low, high] = [demand.requestRate, ceiling(replicas)];
    for (let round = 0; round < RATE_ROUNDS; round++) {
      const middle = Math.sqrt(low * high);
      [low, high] = meets(replicas, middle) ? [middle, high] : [low, middle];
    }
    const times = timesAt(replicas, demand.requestRate);
    const atPercentile = (values: Float64Array): number =>
      values.sort()[rankOf(values.length, demand.percentile) - 1];
    return {
      replicas,
      gpus: replicas * (role === "prefill" ? replica.prefillGpus : replica.decodeGpus),
      ttftMs: role === "decode" ? undefined : atPercentile(times.ttftMs),
      itlMs: role === "prefill" ? undefined : atPercentile(times.itlMs),
      maxRequestRate: low,
    };
  };
}

const rankOf = (count: number, percentile: number): number => Math.ceil((count * percentile) / 100);

function holds(times: Float64Array, target: number, percentile: number): boolean {
  let within = 0;
  // A target that equals the idle time must not fail by the rounding of a long clock.
  for (const time of times) if (time <= target * (1 + 1e-6)) within++;
  return within >= rankOf(times.length, percentile);
}

function fewest(start: number, isEnough: (count: number) => boolean): number | undefined {
  let [low, high] = [start - 1, start];
  while (!isEnough(high)) {
    if (high > MOST_REPLICAS) return undefined;
    [low, high] = [high, 2 * high];
  }
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    [low, high] = isEnough(middle) ? [low, middle] : [middle, high];
  }
  return high;
}
