// The trace workload: one replay at the speed-up that the user gave, or a search for the highest that passes.
import { setTimeout } from "node:timers/promises";
import { sum } from "@llmkit/core";
import type { CaseSpec } from "../case-spec.js";
import { tierOf } from "../presets.js";
import type { StorageSettings } from "../settings.js";
import type { Trial } from "../trial.js";
import { warmUpMsFor } from "../warm-up-time.js";
import { busyExcerpt, countLoads, spanOf } from "./excerpt.js";
import { type Concurrency, PageMover } from "./page-mover.js";
import { type Replay, replayExcerpt } from "./replay.js";
import { type PagedRequest, type TraceSchedule, toPages } from "./schedule.js";
import { type Bracket, searchSpeedUp } from "./search.js";

/** A lower speed-up would fit fewer loads than this into a replay, and could pass by luck. */
const MIN_LOADS = 10;
/** Queues grow long well before a disk is fully used, so the search starts at this share of its speed. */
const FIRST_GUESS_SHARE = 0.5;

export interface TraceOutcome extends Bracket {
  /** The replay whose figures are reported: the fastest that passed, or else the slowest. */
  replay: Replay;
  hitRate: number;
  traceRequests: number;
  pageBytes: number;
}

/** The trial keeps only the reported replay's phase. Gives undefined if it stopped before any replay had ended. */
export async function runTrace(
  trial: Trial,
  schedule: TraceSchedule,
  spec: CaseSpec,
  settings: StorageSettings,
): Promise<TraceOutcome | undefined> {
  const { durationMs, maxLoadMs, loadPercentile } = settings;
  const requests = await toPages(schedule, spec.tokens as NonNullable<CaseSpec["tokens"]>);
  const mover = new PageMover(trial, concurrencyOf(spec, settings));
  const saturatingSpeedUp = await warmUp(trial, mover, requests, warmUpMsFor(durationMs));
  const loads = countLoads(requests);
  const min = (Math.min(1, MIN_LOADS / loads) * spanOf(requests)) / durationMs;

  let reported: Replay | undefined;
  const passes = async (speedUp: number): Promise<boolean | undefined> => {
    const replay = await replayExcerpt(trial, mover, {
      excerpt: busyExcerpt(requests, speedUp * durationMs, loadPercentile),
      speedUp,
      maxLoadMs,
      loadPercentile,
      overtimeMs: durationMs + maxLoadMs,
      // A replay that may be the one to report runs to its end, so that its load times are known.
      endsOnFailure: settings.speedUp === undefined && speedUp > min,
    });
    if (trial.isStopped) return undefined;
    if (!replay.failure || !reported || reported.failure) reported = replay;
    return trial.faults.corruptPages > 0 ? undefined : !replay.failure;
  };

  let bracket: Bracket = {};
  if (settings.speedUp === undefined) {
    bracket = await searchSpeedUp({ firstGuess: FIRST_GUESS_SHARE * saturatingSpeedUp, min, passes });
  } else {
    await passes(settings.speedUp);
  }
  // Corruption ends the search early, so what had passed by then is not the highest.
  if (trial.faults.corruptPages > 0) bracket = {};
  trial.phases.splice(0, Infinity, ...(reported?.phase ? [reported.phase] : []));
  // The flush belongs to the last replay, which need not be the reported one.
  trial.flushMs = undefined;
  if (!reported) return undefined;
  return {
    ...bracket,
    replay: reported,
    hitRate: schedule.hitRate,
    traceRequests: requests.length,
    pageBytes: spec.pageBytes,
  };
}

function concurrencyOf({ entries, numjobs }: CaseSpec, settings: StorageSettings): Concurrency {
  const tier = tierOf(settings);
  return {
    depth: entries * numjobs,
    isShared: tier?.sharesJobs ?? false,
    perBatch: tier?.hasOneJobPerRequest ? entries : Infinity,
  };
}

/** Loads and stores as fast as the disk allows, and gives about the speed-up at which the trace would keep it so. */
async function warmUp(
  trial: Trial,
  mover: PageMover,
  requests: PagedRequest[],
  lengthMs: number,
): Promise<number> {
  const startMs = performance.now();
  const elapsedMs = (): number => performance.now() - startMs;
  trial.context.announce("warm-up", () => elapsedMs() / lengthMs);
  const moved = { read: 0, write: 0 };
  const keepMoving = (direction: keyof typeof moved): void => {
    mover.move(direction, 1, () => {
      moved[direction]++;
      if (elapsedMs() < lengthMs) keepMoving(direction);
    });
  };
  for (const index of trial.buffers.keys()) keepMoving(index % 2 === 0 ? "read" : "write");
  while (!mover.isIdle) {
    if (trial.isStopped) mover.cancel();
    await setTimeout(1);
  }

  const tracePages = sum(requests.map(({ loadPages, storePages }) => loadPages + storePages));
  return (moved.read + moved.write) / elapsedMs() / (tracePages / spanOf(requests));
}
