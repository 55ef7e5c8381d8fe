// A closed-loop load: a fixed number of senders, each of which sends its next request when its last is answered.
// A failed request is counted and the loop goes on, until the failures show that the server has gone.
import { ExpertError, shapeOf } from "@llmkit/expert-compute";
import type { CallOptions } from "../client/client.js";
import type { Answer } from "../client/spread.js";
import type { ServerInfo, WorkerInfos } from "../rpc/metadata.js";
import type { Checker } from "./checker.js";
import type { AnswerTally } from "./tally.js";
import type { Workers } from "./workers.js";
import type { Batch } from "./workload.js";

/** The server counts as lost after this many requests, sent one after another, get no reply of any kind. */
const MAX_UNANSWERED = 3;

export type Send<Request> = (request: Request, options: CallOptions) => Promise<Answer>;

export interface ClosedLoop<Request extends Batch> {
  workers: Workers;
  /** What the workers said of themselves before the loop. */
  infos: WorkerInfos;
  batches: readonly Request[];
  send: Send<Request>;
  checker: Checker;
  tally: AnswerTally;
  requests: number;
  concurrency: number;
  signal?: AbortSignal;
  /** Called for right answers only. */
  onAnswer?(request: Request, answer: Answer): void;
  onRequestDone(): void;
}

export interface LoopOutcome {
  durationS: number;
  /** The share of the time in which this process's event loop was busy. */
  utilization: number;
  /** Why the loop stopped before every request was done. */
  stoppedBy?: unknown;
}

/** Whether an error is a server's reply, which shows that the server is still there. */
export function isReply(error: ExpertError): boolean {
  return error.code === "request-failed" || error.code === "bad-reply";
}

export async function runClosedLoop<Request extends Batch>(loop: ClosedLoop<Request>): Promise<LoopOutcome> {
  const { send, batches, checker, tally, signal } = loop;
  // Each sender has its own signal, since thousands of listeners on one would be slow to add and remove.
  const senderCount = Math.min(loop.concurrency, loop.requests);
  const senders = Array.from({ length: senderCount }, () => new AbortController());
  const interrupt = (): void => {
    for (const sender of senders) sender.abort(signal?.reason);
  };
  const utilizationBefore = performance.eventLoopUtilization();
  const startedAt = performance.now();
  let lastAnswerAt = startedAt;
  let sent = 0;
  // Only a request that was sent after `since` adds to the count, so that one broken connection counts once.
  let unanswered = { since: startedAt, count: 0 };
  let lostBy: ExpertError | undefined;
  let stoppedBy: unknown;

  function onFailure(error: ExpertError, sentAt: number): void {
    tally.addFailure(withHint(error), error.code === "bad-reply");
    if (isReply(error)) {
      unanswered = { since: performance.now(), count: 0 };
    } else if (sentAt >= unanswered.since) {
      unanswered = { since: performance.now(), count: unanswered.count + 1 };
    }
    if (error.code === "server-unreachable" || unanswered.count >= MAX_UNANSWERED) lostBy ??= error;
  }

  function onAnswer(batch: Request, answer: Answer): void {
    lastAnswerAt = performance.now();
    unanswered = { since: lastAnswerAt, count: 0 };
    const fault = checker.findFault(batch, answer.output);
    if (fault) {
      tally.addFailure(`wrong answer: ${fault}`, true);
    } else {
      tally.addAnswer(answer, lastAnswerAt - startedAt);
      loop.onAnswer?.(batch, answer);
    }
  }

  async function sendOne(senderSignal: AbortSignal): Promise<void> {
    const batch = batches[sent % batches.length];
    sent++;
    const sentAt = performance.now();
    try {
      const answer = await send(batch, { signal: senderSignal });
      const replaced = answer.calls.find(({ worker, server }) => isReplaced(loop.infos[worker], server));
      if (replaced) {
        const { address } = loop.workers.clients[replaced.worker];
        lostBy ??= new ExpertError(
          "server-lost",
          `another server, with other weights, now answers at ${address}`,
        );
        return;
      }
      onAnswer(batch, answer);
    } catch (error) {
      if (senderSignal.aborted || !(error instanceof ExpertError)) throw error;
      onFailure(error, sentAt);
    }
    loop.onRequestDone();
  }

  async function runSender(sender: AbortController): Promise<void> {
    try {
      while (sent < loop.requests && !lostBy && stoppedBy === undefined) await sendOne(sender.signal);
    } catch (error) {
      stoppedBy ??= error;
    }
  }

  if (signal?.aborted) interrupt();
  signal?.addEventListener("abort", interrupt);
  await Promise.all(senders.map(runSender));
  signal?.removeEventListener("abort", interrupt);

  if (lostBy) {
    const message = `the server was lost after ${tally.completed} of ${loop.requests} requests: ${lostBy.message}`;
    stoppedBy ??= new ExpertError("server-lost", message, { cause: lostBy, option: lostBy.option });
  }
  // A run that was cut short ends at its last answer: waiting on a dead server says nothing of its speed.
  const endsAtLastAnswer = stoppedBy !== undefined && lastAnswerAt > startedAt;
  const endedAt = endsAtLastAnswer ? lastAnswerAt : performance.now();
  const { utilization } = performance.eventLoopUtilization(utilizationBefore);
  return { durationS: (endedAt - startedAt) / 1000, utilization, stoppedBy };
}

/** Failures are counted and not thrown, so their message is all that can point to the cure. */
function withHint({ message, option }: ExpertError): string {
  return option === "instanceId" ? `${message} (give the worker's with --instance-id)` : message;
}

/** Whether a server with other weights now answers in place of the one that was described before. */
function isReplaced(before?: ServerInfo, now?: ServerInfo): boolean {
  const identity = (info?: ServerInfo): string => JSON.stringify([info?.weights, info && shapeOf(info)]);
  return before !== undefined && before !== now && identity(before) !== identity(now);
}
