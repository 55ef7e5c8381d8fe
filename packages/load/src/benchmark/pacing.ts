import { dealJobs, shareOf } from "@llmkit/ranks";
import type { Job, Workload } from "../workloads/types.js";
import { arrivalTimes } from "./arrivals.js";
import type { ServingBenchmarkOptions } from "./options.js";
import { invalidOption, MAX_IN_FLIGHT, type ServingCase } from "./plan.js";

const DEFAULT_SEED = 42;

export const seedOf = (options: ServingBenchmarkOptions): number => options.seed ?? DEFAULT_SEED;

/** When a case's jobs go, and how many. Ranks all draw the same jobs and times, and each keeps its share. */
export interface Pacing {
  /** May be Infinity. */
  count: number;
  /** Jobs in progress at once; may be Infinity. */
  concurrency: number;
  /** Whether jobs go without waiting for earlier ones to end. */
  openLoop: boolean;
  /** Jobs that are all due at the start. */
  firstWave: number;
  /** Set where the jobs' own times do not already end the run. */
  deadlineMs?: number;
  /** Identifies the load in a result. */
  params: Record<string, unknown>;
  jobs(nonce: string): AsyncIterable<Job>;
}

export function pacingOf(point: ServingCase, workload: Workload, options: ServingBenchmarkOptions): Pacing {
  const { maxConcurrency, requestRate } = point;
  const { numPrompts, durationMs, burstiness } = options;
  if (workload.timed && (requestRate !== undefined || options.searchRate)) {
    throw invalidOption(
      options.searchRate ? "searchRate" : "requestRate",
      "applies to no trace, which brings its own times",
    );
  }
  const asked = numPrompts ?? (durationMs === undefined ? workload.defaultCount : undefined) ?? Infinity;
  const byRate =
    requestRate === undefined || durationMs === undefined
      ? Infinity
      : Math.ceil((requestRate * durationMs) / 1000);
  const count = Math.min(asked, byRate);
  const scheduled = workload.timed || requestRate !== undefined;
  const rankInfo = options.ranks?.rankInfo ?? { rank: 0, size: 1 };
  if (count < rankInfo.size) {
    const option = asked < rankInfo.size ? "numPrompts" : "durationMs";
    throw invalidOption(
      option,
      `must give each of the ${rankInfo.size} ranks a request, but gives ${count} in all`,
    );
  }
  const { takes, countIn } = dealJobs(rankInfo, maxConcurrency);
  const concurrency = shareOf(maxConcurrency ?? Infinity, rankInfo);
  const firstWave = scheduled ? 0 : Math.min(countIn(count), concurrency);
  if (firstWave > MAX_IN_FLIGHT) {
    const load = count === Infinity ? "an endless load" : `${count} requests`;
    throw invalidOption(
      "maxConcurrency",
      `must be set, or a request rate: otherwise ${load} would be sent at once`,
    );
  }

  const arrival = options.arrival ?? (burstiness === undefined ? "poisson" : "gamma");
  const shape = { poisson: 1, constant: Infinity, gamma: burstiness ?? 1 }[arrival];
  return {
    count: countIn(count),
    concurrency,
    openLoop: scheduled || count <= (maxConcurrency ?? Infinity),
    firstWave,
    deadlineMs: maxConcurrency === undefined && scheduled ? undefined : durationMs,
    params: {
      maxConcurrency,
      ...(requestRate === undefined ? {} : { requestRate, arrival, burstiness }),
      numPrompts: asked === Infinity ? undefined : asked,
      durationS: durationMs && durationMs / 1000,
    },
    async *jobs(nonce) {
      const times =
        requestRate === undefined
          ? undefined
          : arrivalTimes({ ratePerS: requestRate, shape, count, seed: seedOf(options) });
      let sent = 0;
      for await (const job of workload.jobs(nonce, takes)) {
        if (durationMs !== undefined && (job.atMs ?? 0) >= durationMs) return;
        const paced = times ? { ...job, atMs: times.next().value } : job;
        if (takes(sent)) yield paced;
        if (++sent >= count) return;
      }
    },
  };
}
