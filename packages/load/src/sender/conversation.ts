// Sends one job on a sending thread: a single request, or a conversation's turns one after another.
import { now } from "../clock.js";
import type { Connection, Connections } from "../wire/connections.js";
import { Exchange, type ExchangeResult } from "../wire/exchange.js";
import { connectFailure } from "../wire/failure.js";
import { type EncodedRequest, encodeRequest, nextTurnPrompt } from "../wire/request.js";
import type { LoadJob, Prompt, Turn } from "../workloads/types.js";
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
  /** Ends early once nothing more may be sent. */
  waitUntil(at: number): Promise<void>;
  /** Has the main thread make a turn of an agent's session. */
  fetchTurn(session: number, turn: number): Promise<Turn>;
}

/** A job that this thread has taken, so that no other thread sends it. */
export interface ClaimedJob {
  index: number;
  job: LoadJob;
  dueAt?: number;
  lateMs: number;
}

export interface PreparedRequest {
  request: EncodedRequest;
  /** It is completed as the request is sent. */
  outcome: RequestOutcome;
}

/** A failed turn ends the job, since the next turn would need its reply. */
export async function sendJob(context: SenderContext, claim: ClaimedJob): Promise<void> {
  const { turns } = claim.job;
  const { route } = context.setup.style;
  let history: { prompt: Prompt; reply: string } | undefined;
  for (const [turn, newPart] of turns.entries()) {
    if (history && !context.maySend()) return;
    const content = history
      ? {
          prompt: nextTurnPrompt(route, history.prompt, history.reply, newPart.prompt),
          maxTokens: newPart.maxTokens,
        }
      : newPart;
    const reply = await sendRequest(
      context,
      prepareRequest(context, claim, turn, content),
      turn < turns.length - 1,
    );
    if (reply === undefined) return;
    history = { prompt: content.prompt, reply };
  }
}

/** `prompt` is the whole of the turn's. */
export function prepareRequest(
  { setup }: SenderContext,
  { index, dueAt, lateMs }: ClaimedJob,
  turn: number,
  { prompt, maxTokens, inputTokens }: Turn,
): PreparedRequest {
  const style = setup.pinnedStyles?.[index % setup.pinnedStyles.length] ?? setup.style;
  const id = `${setup.idPrefix}-${index}-${turn}`;
  const isFirst = turn === 0;
  return {
    request: encodeRequest(style, prompt, maxTokens, id),
    outcome: {
      id,
      job: index,
      turn,
      dueAt: isFirst ? dueAt : undefined,
      plannedInputTokens: inputTokens,
      lateMs: isFirst ? lateMs : 0,
      maxTokens,
      sentAt: 0,
      endedAt: 0,
    },
  };
}

/** Records the outcome. Gives the reply's text, which may be empty unless `needsText`, or undefined for a failure. */
export async function sendRequest(
  context: SenderContext,
  { request, outcome }: PreparedRequest,
  needsText: boolean,
): Promise<string | undefined> {
  const { setup, connections } = context;
  outcome.sentAt = now();
  let connection = connections.takeIdle();
  if (!connection) {
    try {
      connection = await connections.open();
      outcome.connectMs = now() - outcome.sentAt;
    } catch (error) {
      context.record(Object.assign(outcome, { endedAt: now(), failure: connectFailure(error as Error) }));
      return undefined;
    }
  }
  const result = await exchangeOn(context, connection, request, setup.keepText || needsText);
  const text = result.reply.text ?? "";
  if (!setup.keepText) result.reply.text = undefined;
  // The result's `sentAt` replaces the outcome's, so that the time to connect is in no latency.
  context.record(Object.assign(outcome, result));
  return result.failure ? undefined : text;
}

function exchangeOn(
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
