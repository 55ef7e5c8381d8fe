import type { ExpertClient } from "../client/client.js";
import { ExpertError } from "../error.js";
import type { Checker } from "./checker.js";
import type { Tally } from "./tally.js";
import type { Batch } from "./workload.js";

// One lost request is a failure to count. This many with no answer between them is a server that has hung.
const TIMEOUTS_IN_A_ROW = 3;

export interface ClosedLoop {
  client: ExpertClient;
  batches: readonly Batch[];
  checker: Checker;
  tally: Tally;
  requests: number;
  lanes: number;
  signal?: AbortSignal;
  onRequestDone(): void;
}

export interface LoopOutcome {
  durationS: number;
  /** The share of the time in which this process's event loop was busy. */
  utilization: number;
  /** Why it stopped before every request was done. */
  stoppedBy?: unknown;
}

/** Each lane sends its next request when its last is answered. */
export async function runClosedLoop(loop: ClosedLoop): Promise<LoopOutcome> {
  const { client, batches, checker, tally, signal } = loop;
  // A signal a lane, since thousands of listeners on one would be slow to add and remove.
  const lanes = Array.from({ length: Math.min(loop.lanes, loop.requests) }, () => new AbortController());
  const interrupt = (): void => {
    for (const lane of lanes) lane.abort(signal?.reason);
  };
  const loopBefore = performance.eventLoopUtilization();
  const started = performance.now();
  let lastAnswer = started;
  let sent = 0;
  let timeouts = 0;
  let stoppedBy: unknown;

  async function sendOne(laneSignal: AbortSignal): Promise<void> {
    const batch = batches[sent++ % batches.length];
    try {
      const result = await client.forward(batch.input, { signal: laneSignal });
      lastAnswer = performance.now();
      timeouts = 0;
      const fault = checker.findFault(batch, result.output);
      if (fault) tally.addFailure(`wrong answer: ${fault}`, true);
      else tally.addAnswer(result, lastAnswer - started);
    } catch (error) {
      if (laneSignal.aborted || !(error instanceof ExpertError)) throw error;
      tally.addFailure(error.message, error.code === "bad-reply");
      if (
        error.code === "server-unreachable" ||
        (error.code === "request-timeout" && ++timeouts >= TIMEOUTS_IN_A_ROW)
      ) {
        const message = `the server was lost after ${tally.completed} of ${loop.requests} requests: ${error.message}`;
        throw new ExpertError("server-lost", message, { cause: error, option: error.option });
      }
    }
    loop.onRequestDone();
  }

  if (signal?.aborted) interrupt();
  signal?.addEventListener("abort", interrupt);
  await Promise.all(
    lanes.map(async (lane) => {
      try {
        while (sent < loop.requests && stoppedBy === undefined) await sendOne(lane.signal);
      } catch (error) {
        stoppedBy ??= error;
      }
    }),
  );
  signal?.removeEventListener("abort", interrupt);
  // A run that was cut short ends at its last answer: waiting on a dead server says nothing of its speed.
  const ended = stoppedBy !== undefined && lastAnswer > started ? lastAnswer : performance.now();
  const { utilization } = performance.eventLoopUtilization(loopBefore);
  return { durationS: (ended - started) / 1000, utilization, stoppedBy };
}
