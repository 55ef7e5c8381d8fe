// Turns what a sender saw into one request's figures. docs/serving-metrics.md defines each.
import { sum } from "@llmkit/core";
import type { RequestOutcome } from "../sender/messages.js";
import type { Failure } from "../wire/failure.js";
import type { ReplyFacts } from "../wire/reply.js";
import { isBuffered } from "./buffering.js";

/** One request. A failed one has `failure` and no token figures. */
export interface RequestRecord {
  /** Also sent as the `x-request-id` header. */
  id: string;
  /** The index of its prompt or conversation. */
  index: number;
  /** Its turn in that conversation, from 0. */
  turn: number;
  /** From the start of the repeat. */
  sentAtMs: number;
  endedAtMs: number;
  /** The same moment as `sentAtMs`, on the system's monotonic clock, to line up with a local server's log. */
  sentAtMonotonicMs: number;
  /** From its time in the schedule until it was sent; absent without a schedule. */
  sendDelayMs?: number;
  maxTokens: number;
  failure?: Failure;
  inputTokens?: number;
  outputTokens?: number;
  cachedTokens?: number;
  /** False if the server gave no count, so that `outputTokens` is the number of events. */
  counted?: boolean;
  ttftMs?: number;
  tpotMs?: number;
  /** Set if the reply was held back and came in bursts. Its gaps are not the server's, so it has no `tpotMs`. */
  buffered?: true;
  e2eMs?: number;
  /** When each event with tokens came, from the send, and how many tokens it held. */
  eventAtMs?: number[];
  eventTokens?: number[];
  finishReason?: string;
  text?: string;
}

/** `startAt` is when the repeat started. */
export function toRecord(outcome: RequestOutcome, startAt: number): RequestRecord {
  const { id, job, turn, sentAt, endedAt, dueAt, maxTokens, failure, reply } = outcome;
  const record: RequestRecord = {
    id,
    index: job,
    turn,
    sentAtMs: sentAt - startAt,
    endedAtMs: endedAt - startAt,
    sentAtMonotonicMs: sentAt,
    sendDelayMs: dueAt === undefined ? undefined : Math.max(0, sentAt - dueAt),
    maxTokens,
    failure,
  };
  if (failure || !reply) return record;

  const { times, streamed } = reply;
  const firstAt = times[0];
  const lastAt = times[times.length - 1];
  // A count of 0 beside real tokens is a placeholder.
  const counted = Boolean(reply.outputTokens);
  const eventCount = streamed ? times.length : undefined;
  const stream = streamed ? streamFigures(reply, sentAt) : undefined;
  return Object.assign(record, {
    inputTokens: reply.promptTokens || undefined,
    outputTokens: counted ? reply.outputTokens : eventCount,
    cachedTokens: reply.cachedTokens,
    counted,
    ttftMs: streamed ? firstAt - sentAt : undefined,
    tpotMs: stream?.tpotMs,
    buffered: stream?.buffered,
    e2eMs: lastAt - sentAt,
    eventAtMs: stream?.eventAtMs,
    eventTokens: stream?.eventTokens,
    finishReason: reply.finishReason,
    text: reply.text,
  });
}

function streamFigures(
  reply: ReplyFacts,
  sentAt: number,
): Pick<RequestRecord, "eventAtMs" | "eventTokens" | "tpotMs" | "buffered"> {
  const { times } = reply;
  const eventAtMs = times.map((time) => time - sentAt);
  const eventTokens = tokensByEvent(reply);
  const tokens = sum(eventTokens);
  if (isBuffered(eventAtMs, tokens)) return { eventAtMs, eventTokens, buffered: true };

  // The first event's tokens belong to the time to first token.
  const laterTokens = tokens - eventTokens[0];
  const decodeMs = times[times.length - 1] - times[0];
  return { eventAtMs, eventTokens, tpotMs: laterTokens > 0 ? decodeMs / laterTokens : undefined };
}

function tokensByEvent({ times, counts, outputTokens = 0, unstreamedTokens }: ReplyFacts): number[] {
  if (counts.length > 0) return counts.map((count, i) => count - (i === 0 ? 0 : counts[i - 1]));
  const total = outputTokens > unstreamedTokens ? outputTokens - unstreamedTokens : times.length;
  if (times.length === 1) return [total];
  // With a total alone, the first event is taken as one token and the rest are spread evenly.
  const laterTokensUpTo = (event: number): number => Math.floor(((total - 1) * event) / (times.length - 1));
  return times.map((_, i) => (i === 0 ? 1 : laterTokensUpTo(i) - laterTokensUpTo(i - 1)));
}
