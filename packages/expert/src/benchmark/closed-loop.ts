import { ExpertError } from "@llmkit/expert-compute";
import type { CallOptions } from "../client/client.js";
import type { Answer } from "../client/spread.js";
import type { ServerInfo } from "../rpc/metadata.js";
import type { Checker } from "./checker.js";
import type { Infos } from "./layer/setup.js";
import type { Tally } from "./tally.js";
import type { Workers } from "./workers.js";
import type { Batch } from "./workload.js";

// One lost request is a failure to count. This many with no word from the server is a server that has gone.
const SILENT_FAILURES = 3;

export type Send<Request> = (request: Request, options: CallOptions) => Promise<Answer>;

export interface ClosedLoop<Request extends Batch> {
  workers: Workers;
  /** What they said of themselves before. */
  infos: Infos;
  batches: readonly Request[];
  send: Send<Request>;
  checker: Checker;
  tally: Tally;
  requests: number;
  lanes: number;
  signal?: AbortSignal;
  /** For right answers only. */
  onAnswer?(request: Request, answer: Answer): void;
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
export async function runClosedLoop<Request extends Batch>(loop: ClosedLoop<Request>): Promise<LoopOutcome> {
  const { send, batches, checker, tally, signal } = loop;
  // A signal a lane, since thousands of listeners on one would be slow to add and remove.
  const lanes = Array.from({ length: Math.min(loop.lanes, loop.requests) }, () => new AbortController());
  const interrupt = (): void => {
    for (const lane of lanes) lane.abort(signal?.reason);
  };
  const loopBefore = performance.eventLoopUtilization();
  const started = performance.now();
  let lastAnswer = started;
  let sent = 0;
  // Only requests sent after the last word or failure count, so one broken connection or backlog counts once.
  let silence = { since: started, failures: 0 };
  let lost: ExpertError | undefined;
  let stoppedBy: unknown;

  function noteFailure(error: ExpertError, sentAt: number): void {
    tally.addFailure(error.message, error.code === "bad-reply");
    if (error.code === "request-failed" || error.code === "bad-reply")
      silence = { since: performance.now(), failures: 0 };
    else if (sentAt >= silence.since) silence = { since: performance.now(), failures: silence.failures + 1 };
    if (error.code === "server-unreachable" || silence.failures >= SILENT_FAILURES) lost ??= error;
  }

  async function sendOne(laneSignal: AbortSignal): Promise<void> {
    const batch = batches[sent++ % batches.length];
    const sentAt = performance.now();
    try {
      const result = await send(batch, { signal: laneSignal });
      const stranger = result.calls.find(({ worker, server }) => isReplaced(loop.infos[worker], server));
      if (stranger) {
        lost ??= new ExpertError(
          "server-lost",
          `another server, with other weights, now answers at ${loop.workers.clients[stranger.worker].address}`,
        );
        return;
      }
      lastAnswer = performance.now();
      silence = { since: lastAnswer, failures: 0 };
      const fault = checker.findFault(batch, result.output);
      if (fault) tally.addFailure(`wrong answer: ${fault}`, true);
      else {
        tally.addAnswer(result, lastAnswer - started);
        loop.onAnswer?.(batch, result);
      }
    } catch (error) {
      if (laneSignal.aborted || !(error instanceof ExpertError)) throw error;
      noteFailure(error, sentAt);
    }
    loop.onRequestDone();
  }

  if (signal?.aborted) interrupt();
  signal?.addEventListener("abort", interrupt);
  await Promise.all(
    lanes.map(async (lane) => {
      try {
        while (sent < loop.requests && !lost && stoppedBy === undefined) await sendOne(lane.signal);
      } catch (error) {
        stoppedBy ??= error;
      }
    }),
  );
  signal?.removeEventListener("abort", interrupt);
  if (lost) {
    const message = `the server was lost after ${tally.completed} of ${loop.requests} requests: ${lost.message}`;
    stoppedBy ??= new ExpertError("server-lost", message, { cause: lost, option: lost.option });
  }
  // A run that was cut short ends at its last answer: waiting on a dead server says nothing of its speed.
  const ended = stoppedBy !== undefined && lastAnswer > started ? lastAnswer : performance.now();
  const { utilization } = performance.eventLoopUtilization(loopBefore);
  return { durationS: (ended - started) / 1000, utilization, stoppedBy };
}

function isReplaced(before?: ServerInfo, now?: ServerInfo): boolean {
  const identity = (info?: ServerInfo): string =>
    JSON.stringify([info?.weights, info?.intermediateSize, info?.dtype]);
  return before !== undefined && before !== now && identity(before) !== identity(now);
}
