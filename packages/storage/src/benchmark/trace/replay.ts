// One replay of an excerpt at one speed-up. It is an open loop: a request is due at its own time, however far behind
// the disk is, and its load time counts from then.
import { setTimeout } from "node:timers/promises";
import { sum } from "@llmkit/core";
import { Distribution } from "@llmkit/results";
import type { Direction } from "../../engines/engine.js";
import type { Phase } from "../phase.js";
import type { Trial } from "../trial.js";
import { countLoads, type Excerpt } from "./excerpt.js";
import type { PageMover } from "./page-mover.js";

const POLL_MS = 10;
/**
 * A direction that is busy for longer than the excerpt lasts would fall ever further behind in the whole trace.
 * The margin is for the pages that are in flight when the excerpt ends.
 */
const MAX_BUSY_SHARE = 1.05;

export interface ReplayOptions {
  excerpt: Excerpt;
  speedUp: number;
  maxLoadMs: number;
  /** The percentage of the loads that must end within `maxLoadMs`. */
  loadPercentile: number;
  /** How long the work may go on after the excerpt's end. */
  overtimeMs: number;
  /** Ends the replay as soon as it cannot pass. */
  endsOnFailure: boolean;
}

export interface Replay {
  speedUp: number;
  /** The excerpt's length at this speed-up. */
  lengthMs: number;
  requests: number;
  loads: number;
  /** The pages that the requests ask for, whether or not the disk moved them in time. */
  duePages: Record<Direction, number>;
  /** The loads that took too long. */
  lateLoads: number;
  unfinishedLoads: number;
  loadTimeMs: Distribution;
  /** Why the replay failed, or undefined if it passed. */
  failure?: "late-loads" | "reads-behind" | "writes-behind";
  phase?: Phase;
}

export async function replayExcerpt(trial: Trial, mover: PageMover, options: ReplayOptions): Promise<Replay> {
  const { excerpt, speedUp } = options;
  const replay: Replay = {
    speedUp,
    lengthMs: excerpt.spanMs / speedUp,
    requests: excerpt.requests.length,
    loads: countLoads(excerpt.requests),
    duePages: {
      read: sum(excerpt.requests.map(({ loadPages }) => loadPages)),
      write: sum(excerpt.requests.map(({ storePages }) => storePages)),
    },
    lateLoads: 0,
    unfinishedLoads: 0,
    loadTimeMs: new Distribution(),
  };
  await trial.timed(async (phase) => {
    replay.phase = phase;
    await runOpenLoop(trial, mover, options, replay);
  });
  return replay;
}

async function runOpenLoop(
  trial: Trial,
  mover: PageMover,
  options: ReplayOptions,
  replay: Replay,
): Promise<void> {
  const { excerpt, speedUp, maxLoadMs, loadPercentile } = options;
  const { requests } = excerpt;
  const startMs = performance.now();
  const elapsedMs = (): number => performance.now() - startMs;
  const busyAtStartMs = { read: mover.busyMs("read"), write: mover.busyMs("write") };
  const isBehind = (direction: Direction, flushMs = 0): boolean =>
    mover.busyMs(direction) - busyAtStartMs[direction] + flushMs > MAX_BUSY_SHARE * replay.lengthMs;
  const findFailure = (flushMs?: number): Replay["failure"] => {
    if (100 * replay.lateLoads > (100 - loadPercentile) * replay.loads) return "late-loads";
    if (isBehind("read")) return "reads-behind";
    return isBehind("write", flushMs) ? "writes-behind" : undefined;
  };
  trial.context.announce("replay", () => elapsedMs() / replay.lengthMs, speedUp);

  let next = 0;
  const nextDueMs = (): number => (requests[next]?.atMs ?? Infinity) / speedUp;
  while (!trial.isStopped && elapsedMs() < replay.lengthMs + options.overtimeMs) {
    while (nextDueMs() <= elapsedMs()) {
      const dueMs = nextDueMs();
      const { loadPages, storePages } = requests[next++];
      mover.move("read", loadPages, () => {
        const loadMs = elapsedMs() - dueMs;
        if (loadPages > 0) replay.loadTimeMs.record(loadMs);
        if (loadPages > 0 && loadMs > maxLoadMs) replay.lateLoads++;
        mover.move("write", storePages, () => undefined);
      });
    }
    if (next === requests.length && mover.isIdle) break;
    if (options.endsOnFailure && findFailure()) break;
    await setTimeout(Math.min(POLL_MS, nextDueMs() - elapsedMs()));
  }

  const isCutShort = next < requests.length || !mover.isIdle;
  mover.cancel();
  while (!mover.isIdle) await setTimeout(1);
  await trial.finishPendingWork();
  replay.unfinishedLoads = replay.loads - replay.loadTimeMs.count;
  // Through the page cache, the last stores are done only when they are on the disk.
  if (!trial.backend.client.info.bypassesPageCache) await trial.flush();
  replay.failure = findFailure(trial.flushMs) ?? (isCutShort ? "late-loads" : undefined);
}
