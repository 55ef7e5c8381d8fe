// Sends one point's requests to a server, and keeps the records of the timed ones.
import { type RequestRecord, runServingBenchmark, type ServingBenchmarkOptions } from "@llmkit/load";
import type { Case, Warning } from "@llmkit/results";
import { ProfilerError } from "../error.js";
import type { Point } from "../sweep/grid.js";
import type { Deployment } from "./method.js";
import { eventTimes } from "./overlap.js";

const WARM_UPS = 3;

export interface Connection {
  target: ServingBenchmarkOptions;
  deployment: Deployment;
  repeat: number;
  attentionDp: number;
  /** The limits that the grid was laid for. */
  maxKvTokens: number;
  maxContextLength: number;
}

export interface Load {
  /** The last is the timed one. */
  cases: Case[];
  warnings: Warning[];
  /** The timed requests that ended, for each repeat. */
  repeats: RequestRecord[][];
}

/**
 * With `stopWhenQueued`, a decode pass that the server runs in waves ends after the second wave. A thousand requests
 * on a server that runs two at a time would otherwise take hours, to show what the first four did.
 */
export async function sendLoad(
  connection: Connection,
  point: Point,
  { stopWhenQueued = false } = {},
): Promise<Load> {
  const { signal } = connection.target;
  const queued = new AbortController();
  const repeats: RequestRecord[][] = [];
  const watchers: ReturnType<typeof watchWaves>[] = [];
  const { cases, warnings, error } = await runServingBenchmark({
    ...connection.target,
    ...optionsOf(connection, point),
    signal: AbortSignal.any(signal ? [signal, queued.signal] : [queued.signal]),
    onRecord(record, { repeat }) {
      if (record.maxTokens !== point.osl) return;
      repeats[repeat] ??= [];
      repeats[repeat].push(record);
      watchers[repeat] ??= watchWaves();
      if (stopWhenQueued && watchers[repeat](record)) queued.abort();
    },
  }).catch((cause) => {
    signal?.throwIfAborted();
    throw new ProfilerError("unavailable", cause.message, { option: cause.option, cause });
  });
  signal?.throwIfAborted();
  if (error && !queued.signal.aborted)
    throw new ProfilerError("unavailable", error.message, { option: error.option });
  return { cases, warnings, repeats };
}

/** Takes each request as it ends, and says whether a second wave as large as the first has ended. */
function watchWaves(): (record: RequestRecord) => boolean {
  let firstFinishMs = Infinity;
  let firstWave = 0;
  let laterWaves = 0;
  return (record) => {
    const times = eventTimes(record);
    if (times.length < 2) return false;
    firstFinishMs = Math.min(firstFinishMs, times[times.length - 1]);
    // The second token, since a separate prefill worker sends the first one before the request queues.
    if (times[1] > firstFinishMs) laterWaves++;
    else firstWave++;
    return laterWaves >= firstWave;
  };
}

function optionsOf(
  { target, repeat, attentionDp }: Connection,
  { kind, isl, osl, concurrency }: Point,
): ServingBenchmarkOptions {
  const shared = {
    randomInputLen: isl,
    randomRangeRatio: 1,
    maxConcurrency: concurrency,
    numPrompts: concurrency,
    repeat,
    sample: false,
  };
  if (kind === "prefill") return { ...shared, randomOutputLen: osl, warmupRequests: WARM_UPS * attentionDp };
  // The pass of one token fills the cache. With no request between the passes, a prompt goes to the same rank in both.
  const seed = Number(target.seed) + 2003 * isl + concurrency;
  return { ...shared, randomOutputLen: [1, osl], nonce: false, seed, warmupRequests: 0 };
}
