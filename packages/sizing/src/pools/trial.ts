// Simulates samples of a load on a replica, and judges their latencies.
import { sum } from "@llmkit/core";
import type { PoolLimit } from "@llmkit/results";
import type { Demand } from "../demand/demand.js";
import { nearestRank } from "../demand/nearest-rank.js";
import type { Outcome, PoolRole, ReplicaModel, Requests } from "../scheduler/model.js";
import { simulate } from "../scheduler/simulate.js";

/** A target that equals the idle time must not fail by the rounding of a long clock. */
const ROUNDING_SLACK = 1e-6;
/** A limit of the scheduler is to blame once requests wait for it during this share of the time. */
const BLOCKED_SHARE = 0.02;

export interface Trial {
  model: ReplicaModel;
  role: PoolRole;
  demand: Demand;
  /** The requests of each simulated replica. */
  samples: Requests[];
}

/** The TTFT and the ITL at the demand's percentile. */
export interface Latencies {
  ttftMs: number;
  itlMs: number;
}

export function isWithin(ms: number, targetMs: number): boolean {
  return ms <= targetMs * (1 + ROUNDING_SLACK);
}

export function latenciesOf({ model, role, demand, samples }: Trial): Latencies {
  const ttfts: number[] = [];
  const itls: number[] = [];
  for (const requests of samples) {
    const outcome = simulate(model, role, requests);
    const { start, end } = countedRange(requests, demand);
    for (let request = start; request < end; request++) {
      ttfts.push(ttftOf(request, requests, outcome));
      itls.push(itlOf(request, requests, outcome));
    }
  }
  const valueAt = (values: number[]): number =>
    Float64Array.from(values).sort()[nearestRank(values.length, demand.percentile) - 1] ?? 0;
  return { ttftMs: valueAt(ttfts), itlMs: valueAt(itls) };
}

/** What keeps the replica from meeting the targets, if anything does. The simulation stops as soon as that is sure. */
export function findLimit({ model, role, demand, samples }: Trial): PoolLimit | undefined {
  const ranges = samples.map((requests) => countedRange(requests, demand));
  const counted = sum(ranges.map(({ start, end }) => end - start));
  const allowedMisses = counted - nearestRank(counted, demand.percentile);
  let ttftMisses = 0;
  let itlMisses = 0;
  for (const [at, requests] of samples.entries()) {
    const { start, end } = ranges[at];
    let nowMs = 0;
    const { blockedMs } = simulate(model, role, requests, (request, outcome) => {
      if (request < start || request >= end) return false;
      nowMs = outcome.lastTokenMs[request];
      if (!isWithin(ttftOf(request, requests, outcome), demand.ttftMs)) ttftMisses++;
      if (!isWithin(itlOf(request, requests, outcome), demand.itlMs)) itlMisses++;
      return Math.max(ttftMisses, itlMisses) > allowedMisses;
    });
    if (Math.max(ttftMisses, itlMisses) <= allowedMisses) continue;
    if (blockedMs.kv > BLOCKED_SHARE * nowMs) return "KV cache";
    if (blockedMs.running > BLOCKED_SHARE * nowMs) return "running limit";
    return itlMisses > allowedMisses ? "ITL target" : "TTFT target";
  }
  return undefined;
}

function countedRange(
  { arrivalMs: { length } }: Requests,
  { workload: { margins } }: Demand,
): { start: number; end: number } {
  return { start: Math.floor(margins.start * length), end: Math.ceil((1 - margins.end) * length) };
}

function ttftOf(request: number, { arrivalMs }: Requests, { firstTokenMs }: Outcome): number {
  return firstTokenMs[request] - arrivalMs[request];
}

/** A reply of one token has no time between tokens, and counts as 0. */
function itlOf(request: number, { outputTokens }: Requests, { firstTokenMs, lastTokenMs }: Outcome): number {
  return (lastTokenMs[request] - firstTokenMs[request]) / Math.max(1, outputTokens[request] - 1);
}
