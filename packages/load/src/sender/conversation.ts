import { now } from "../clock.js";
import type { Connection, Connections } from "../wire/connections.js";
import { Exchange, type Exchanged } from "../wire/exchange.js";
import { connectFailure } from "../wire/failure.js";
import { continued, type EncodedRequest, encodeRequest } from "../wire/request.js";
import type { Job, Prompt } from "../workloads/types.js";
import { counter, type Outcome, type PassSetup } from "./messages.js";

export interface Line {
  setup: PassSetup;
  counters: Int32Array;
  connections: Connections;
  /** The requests in flight on this thread. */
  exchanges: Set<Exchange>;
  record(outcome: Outcome): void;
  maySend(): boolean;
}

export interface Claim {
  index: number;
  job: Job;
  dueAt?: number;
  lateMs: number;
}

/** Sends a job's turns one after another. A failed turn ends it, since the next would need its reply. */
export async function converse(line: Line, { index, job, dueAt, lateMs }: Claim): Promise<void> {
  const { setup, connections } = line;
  let history: { prompt: Prompt; reply: string } | undefined;
  for (const [turn, { prompt: fresh, maxTokens, inputTokens }] of job.turns.entries()) {
    if (turn > 0 && !line.maySend()) return;
    const prompt = history ? continued(setup.style.route, history.prompt, history.reply, fresh) : fresh;
    const id = `${setup.idPrefix}-${index}-${turn}`;
    const request = encodeRequest(setup.style, prompt, maxTokens, id);
    const first = turn === 0;
    const plan = { dueAt: first ? dueAt : undefined, plannedInputTokens: first ? inputTokens : undefined };
    const outcome: Outcome = {
      id,
      job: index,
      turn,
      ...plan,
      lateMs: first ? lateMs : 0,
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
        line.record({ ...outcome, endedAt: now(), failure: connectFailure(error as Error) });
        return;
      }
    }
    const result = await exchange(line, connection, request, setup.keepText || turn < job.turns.length - 1);
    history = { prompt, reply: result.reply.text ?? "" };
    if (!setup.keepText) result.reply.text = undefined;
    line.record(Object.assign(outcome, result));
    if (result.failure) return;
  }
}

function exchange(
  line: Line,
  connection: Connection,
  request: EncodedRequest,
  keepText: boolean,
): Promise<Exchanged> {
  const { counters, exchanges } = line;
  // Counted as they happen, so a request that ends is never counted beside the one that takes its place.
  const inFlight = Atomics.add(counters, counter.inFlight, 1) + 1;
  for (let peak = 0; peak < inFlight; ) {
    const seen = Atomics.compareExchange(counters, counter.peakInFlight, peak, inFlight);
    peak = seen === peak ? inFlight : seen;
  }
  return new Promise((resolve) => {
    const started = new Exchange(line.connections, connection, request, keepText, (result) => {
      Atomics.sub(counters, counter.inFlight, 1);
      exchanges.delete(started);
      resolve(result);
    });
    exchanges.add(started);
  });
}
