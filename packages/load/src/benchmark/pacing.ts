// Decides how many of a workload's jobs a case sends, and when.
// Ranks all draw the same jobs and times, and each keeps its share, so that together they send what one process would.
import { paramsOf } from "@llmkit/core";
import { dealJobs, shareOf } from "@llmkit/ranks";
import { LoadError } from "../error.js";
import { MAX_IN_FLIGHT, pacingOptions } from "../option-table.js";
import type { LoadJob, Workload } from "../workloads/types.js";
import { arrivalTimes } from "./arrivals.js";
import type { ServingSettings } from "./options.js";
import type { ServingCase } from "./plan.js";

/** This rank's share of a case's load. */
export interface Pacing {
  /** The jobs to send. It may be Infinity. */
  count: number;
  /** The most jobs in progress at once. It may be Infinity. */
  concurrency: number;
  /** Whether jobs go without waiting for earlier ones to end. */
  openLoop: boolean;
  /** The jobs that are all due at the start. */
  firstWave: number;
  /** Set where the jobs' own times do not already end the run. */
  deadlineMs?: number;
  /** Identifies the whole load in a result. */
  params: Record<string, unknown>;
  jobs(nonce: string): AsyncIterable<LoadJob>;
  sessionTurn: Workload["sessionTurn"];
}

export function pacingOf(planned: ServingCase, workload: Workload, settings: ServingSettings): Pacing {
  const { maxConcurrency, requestRate } = planned;
  const { durationMs, burstiness, seed } = settings;
  if (workload.timed && (requestRate !== undefined || settings.searchRate)) {
    const option = settings.searchRate ? "searchRate" : "requestRate";
    throw LoadError.invalidOption(option, "applies to no trace, which brings its own times");
  }

  const hasSessions = workload.sessionTurn !== undefined;
  if (hasSessions && settings.searchRate) {
    const problem =
      "applies to no agent's trace, whose sessions outlast a trial; sweep the concurrency instead";
    throw LoadError.invalidOption("searchRate", problem);
  }

  const hasRate = requestRate !== undefined;
  const isScheduled = workload.timed || hasRate;
  const numPrompts = settings.numPrompts ?? (durationMs === undefined ? workload.defaultCount : undefined);
  const dueInTime =
    hasRate && durationMs !== undefined ? Math.ceil((requestRate * durationMs) / 1000) : Infinity;
  const totalCount = Math.min(numPrompts ?? Infinity, dueInTime);

  const rankInfo = settings.ranks?.rankInfo ?? { rank: 0, size: 1 };
  if (totalCount < rankInfo.size) {
    const option = numPrompts !== undefined && numPrompts < rankInfo.size ? "numPrompts" : "durationMs";
    const problem = `must give each of the ${rankInfo.size} ranks a request, but gives ${totalCount} in all`;
    throw LoadError.invalidOption(option, problem);
  }
  const { takes, countIn } = dealJobs(rankInfo, maxConcurrency);
  const count = countIn(totalCount);
  const concurrency = shareOf(maxConcurrency ?? Infinity, rankInfo);
  const firstWave = isScheduled ? 0 : Math.min(count, concurrency);
  if (firstWave > MAX_IN_FLIGHT) {
    const load = totalCount === Infinity ? "an endless load" : `${totalCount} requests`;
    throw LoadError.invalidOption(
      "maxConcurrency",
      `must be set, or a request rate: otherwise ${load} would be sent at once`,
    );
  }

  const arrival = settings.arrival ?? (burstiness === undefined ? "poisson" : "gamma");
  const gammaShapes = { poisson: 1, constant: Infinity, gamma: burstiness ?? 1 };

  async function* jobs(nonce: string): AsyncGenerator<LoadJob> {
    const shape = gammaShapes[arrival];
    const times = hasRate
      ? arrivalTimes({ ratePerS: requestRate, shape, count: totalCount, seed })
      : undefined;
    let index = 0;
    for await (const job of workload.jobs(nonce, takes)) {
      if (durationMs !== undefined && (job.atMs ?? 0) >= durationMs) return;
      const paced = times ? { ...job, atMs: times.next().value } : job;
      if (takes(index)) yield paced;
      index++;
      if (index >= totalCount) return;
    }
  }

  return {
    count,
    concurrency,
    openLoop: isScheduled || totalCount <= (maxConcurrency ?? Infinity),
    firstWave,
    deadlineMs: maxConcurrency === undefined && isScheduled && !hasSessions ? undefined : durationMs,
    params: paramsOf(pacingOptions, {
      ...settings,
      maxConcurrency,
      requestRate,
      arrival: hasRate ? arrival : undefined,
      burstiness: hasRate ? burstiness : undefined,
      numPrompts,
      // Its param is `durationS`, in seconds.
      durationMs: durationMs && durationMs / 1000,
    }),
    jobs,
    sessionTurn: workload.sessionTurn,
  };
}
