// Sends one job on a sending thread: a single request, or a conversation's turns one after another.
import { now } from "../clock.js";
import type { Connection, Connections } from "../wire/connections.js";
import { Exchange, type ExchangeResult } from "../wire/exchange.js";
import { connectFailure } from "../wire/failure.js";
import { type EncodedRequest, encodeRequest, nextTurnPrompt } from "../wire/request.js";
import type { LoadJob, Prompt } from "../workloads/types.js";
import { counter, type PassSetup, type RequestOutcome } from "./messages.js";

/** What all the jobs of one pass on one thread share. */
export interface SenderContext {
  setup: PassSetup;
  counters: Int32Array;
  connections: Connections;
  /** The requests in flight on this thread. */
  exchanges: Set<Exchange>;
  record(outcome: RequestOutcome): void;
  /** False once the pass has been stopped or its time has run out. */
  maySend(): boolean;
}

/** A job that this thread has taken, so that no other thread sends it. */
export interface ClaimedJob {
  index: number;
  job: LoadJob;
  dueAt?: number;
  lateMs: number;
}

/** A failed turn ends the job, since the next turn would need its reply. */
export async function sendJob(
  context: SenderContext,
  { index, job, dueAt, lateMs }: ClaimedJob,
): Promise<void> {
  const { setup, connections } = context;
  const style = setup.pinnedStyles?.[index % setup.pinnedStyles.length] ?? setup.style;
  let history: { prompt: Prompt; reply: string } | undefined;
  for (const [turn, { prompt: newPart, maxTokens, inputTokens }] of job.turns.entries()) {
    const isFirst = turn === 0;
    if (!isFirst && !context.maySend()) return;
    const prompt = history ? nextTurnPrompt(style.route, history.prompt, history.reply, newPart) : newPart;
    const id = `${setup.idPrefix}-${index}-${turn}`;
    const request = encodeRequest(style, prompt, maxTokens, id);
    const outcome: RequestOutcome = {
      id,
      job: index,
      turn,
      dueAt: isFirst ? dueAt : undefined,
      plannedInputTokens: isFirst ? inputTokens : undefined,
      lateMs: isFirst ? lateMs : 0,
      maxTokens,
      sentAt: now(),
      endedAt: 0,
    };

    let connection = connections.takeIdle();
    if (!connection) {
      try {
        connection = await connections.open();
        outcome.connectMs = now() - outcome.sentAt;
      } catch (error) {
        context.record({ ...outcome, endedAt: now(), failure: connectFailure(error as Error) });
        return;
      }
    }
    const hasNextTurn = turn < job.turns.length - 1;
    const result = await sendRequest(context, connection, request, setup.keepText || hasNextTurn);
    history = { prompt, reply: result.reply.text ?? "" };
    if (!setup.keepText) result.reply.text = undefined;
    // The result's `sentAt` replaces the outcome's, so that the time to connect is in no latency.
    context.record(Object.assign(outcome, result));
    if (result.failure) return;
  }
}

function sendRequest(
  { counters, connections, exchanges }: SenderContext,
  connection: Connection,
  request: EncodedRequest,
  keepText: boolean,
): Promise<ExchangeResult> {
  // Requests are counted as they start and end, so that one is never counted beside the one that takes its place.
  const inFlight = Atomics.add(counters, counter.inFlight, 1) + 1;
  raisePeak(counters, inFlight);
  return new Promise((resolve) => {
    const exchange = new Exchange(connections, connection, request, keepText, (result) => {
      Atomics.sub(counters, counter.inFlight, 1);
      exchanges.delete(exchange);
      resolve(result);
    });
    exchanges.add(exchange);
  });
}

/** Atomics has no maximum, so this tries again whenever another thread has changed the peak meanwhile. */
function raisePeak(counters: Int32Array, inFlight: number): void {
  let peak = Atomics.load(counters, counter.peakInFlight);
  while (peak < inFlight) {
    const found = Atomics.compareExchange(counters, counter.peakInFlight, peak, inFlight);
    if (found === peak) return;
    peak = found;
  }
}
