// Sends one point's requests to a server, and keeps the records of the timed ones.
import { type RequestRecord, runServingBenchmark, type ServingBenchmarkOptions } from "@llmkit/load";
import type { Case, Warning } from "@llmkit/results";
import { ProfilerError } from "../error.js";
import type { SweepPoint } from "../sweep/grid.js";
import type { Deployment } from "./method.js";
import { eventTimes } from "./overlap.js";

/** The untimed requests that each rank gets before a prefill point. */
export const PREFILL_WARM_UPS = 3;
/** It is above the largest concurrency of a grid, so that no two points share a seed, and so their prompts. */
const SEED_STEP_PER_TOKEN = 2003;

export interface ServerConnection {
  target: ServingBenchmarkOptions;
  deployment: Deployment;
  repeat: number;
  /** The limits that the grid was made for. */
  maxKvTokens: number;
  maxContextLength: number;
}

/** What the load generator saw of one point. */
export interface PointLoad {
  /** The last is the timed one. A decode point's first only fills the cache. */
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
  connection: ServerConnection,
  point: SweepPoint,
  { stopWhenQueued = false } = {},
): Promise<PointLoad> {
  const { signal } = connection.target;
  const queued = new AbortController();
  const repeats: RequestRecord[][] = [];
  const waveCounters: WaveCounter[] = [];
  const { cases, warnings, error } = await runServingBenchmark({
    ...connection.target,
    ...workloadOf(connection, point),
    signal: AbortSignal.any(signal ? [signal, queued.signal] : [queued.signal]),
    onRecord(record, { repeat }) {
      const isTimed = record.maxTokens === point.osl;
      if (!isTimed) return;
      repeats[repeat] ??= [];
      repeats[repeat].push(record);
      if (!stopWhenQueued) return;
      waveCounters[repeat] ??= new WaveCounter();
      waveCounters[repeat].add(record);
      if (waveCounters[repeat].hasSecondWaveEnded) queued.abort();
    },
  }).catch((cause) => {
    signal?.throwIfAborted();
    throw ProfilerError.wrap("unavailable", cause);
  });
  signal?.throwIfAborted();
  if (error && !queued.signal.aborted) {
    throw new ProfilerError("unavailable", error.message, { option: error.option, problem: error.problem });
  }
  return { cases, warnings, repeats };
}

/** Sorts requests, as they end, into those that decoded before the first one finished and those that waited. */
class WaveCounter {
  #firstFinishMs = Infinity;
  #inFirstWave = 0;
  #inLaterWaves = 0;

  add(record: RequestRecord): void {
    const times = eventTimes(record);
    if (times.length < 2) return;
    this.#firstFinishMs = Math.min(this.#firstFinishMs, times[times.length - 1]);
    // The second token decides, since a separate prefill worker sends the first one before the request queues.
    if (times[1] > this.#firstFinishMs) this.#inLaterWaves++;
    else this.#inFirstWave++;
  }

  get hasSecondWaveEnded(): boolean {
    return this.#inLaterWaves > 0 && this.#inLaterWaves >= this.#inFirstWave;
  }
}

function workloadOf(
  { target, repeat, deployment }: ServerConnection,
  { kind, isl, osl, concurrency }: SweepPoint,
): ServingBenchmarkOptions {
  const common = {
    randomInputLen: isl,
    randomRangeRatio: 1,
    maxConcurrency: concurrency,
    numPrompts: concurrency,
    repeat,
  };
  if (kind === "prefill") {
    return { ...common, randomOutputLen: osl, warmupRequests: PREFILL_WARM_UPS * deployment.attentionDpSize };
  }
  return {
    ...common,
    // A first pass of one token fills the cache, and the second is timed.
    randomOutputLen: [1, osl],
    nonce: false,
    seed: Number(target.seed) + SEED_STEP_PER_TOKEN * isl + concurrency,
    // Where requests cannot be pinned, a round-robin router at least meets no other request between the passes.
    warmupRequests: 0,
  };
}
