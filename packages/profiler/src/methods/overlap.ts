// How many requests of one pass decoded together, from the times of their tokens.
//
// All of them ask for the same number of tokens, so no place in the server's batch is freed before the first one
// finishes. The requests that are decoding at that moment are the batch that the server ran. Time is counted in the
// steps of that first finisher, the leader, so that a pause of the whole server or of this client counts for nothing.
import type { RequestRecord } from "@llmkit/load";
import { percentile } from "@llmkit/stats";

/** A request that misses this share of the leader's steps, and at least this many, was taken out of the batch. */
const PAUSE_SHARE = 0.1;
const MIN_PAUSE_STEPS = 3;
/** A request must begin within this share of the leader's reply, so that enough shared steps are left to time. */
const JOIN_BY_SHARE = 0.75;
/** Events that are closer than this share of the usual gap were read from the socket together. */
const SAME_READ_SHARE = 0.25;
/** A batch is full once it has let nobody in for this many times the longest admission, and this many steps. */
const FULL_AFTER_ADMISSIONS = 3;
const FULL_AFTER_STEPS = 2;

export type TimedRecord = Pick<RequestRecord, "sentAtMs" | "eventAtMs" | "eventTokens">;

export interface Overlap {
  /** The requests that were decoding when the first one finished. */
  running: number;
  /** Those of them that had begun early enough for their shared steps to be timed. */
  sustained: number;
  /** Other requests waited while the server had the time to admit them, so `running` is its limit. */
  isFull: boolean;
  /** Replies this many times as long would leave the time to admit twice as many, and to see the batch stay full. */
  stretchToSettle: number;
}

/** Every record must have at least one event. */
export function overlapOf(records: readonly TimedRecord[]): Overlap {
  const requests = records.map((record) => ({ sentAtMs: record.sentAtMs, times: eventTimes(record) }));
  const leader = requests.reduce((first, each) => (last(each.times) < last(first.times) ? each : first));
  const steps = separateReads(leader.times);
  // Within the leader's last step, since its successor's first token may be read just before its own last one.
  const finishMs = (last(steps) + (steps.at(-2) ?? last(steps))) / 2;
  const stepsSince = (ms: number): number => steps.filter((step) => step > ms && step < finishMs).length;

  const pauseSteps = Math.max(MIN_PAUSE_STEPS, PAUSE_SHARE * steps.length);
  const isRunning = ({ times }: { times: number[] }): boolean => {
    const latestMs = times.findLast((time) => time <= finishMs);
    return latestMs !== undefined && stepsSince(latestMs) < pauseSteps;
  };
  const running = requests.filter(isRunning);
  const waiting = requests.filter((request) => !isRunning(request));

  const admittedAt = running.map(({ times }) => times[0]).sort((a, b) => a - b);
  const firstSentMs = Math.min(...running.map(({ sentAtMs }) => sentAtMs));
  const admissionMs = Math.max(...gapsOf([firstSentMs, ...admittedAt]));
  const firstWaitingMs = Math.min(...waiting.map(({ sentAtMs }) => sentAtMs));
  const fullSinceMs = Math.max(last(admittedAt), firstWaitingMs);
  const joinByMs = leader.times[Math.ceil(JOIN_BY_SHARE * (leader.times.length - 1))];

  const rampMs = last(admittedAt) - firstSentMs;
  const settleMs = 2 * (rampMs + FULL_AFTER_ADMISSIONS * admissionMs);
  return {
    running: running.length,
    sustained: admittedAt.filter((ms) => ms <= joinByMs).length,
    isFull:
      finishMs - fullSinceMs > FULL_AFTER_ADMISSIONS * admissionMs &&
      stepsSince(fullSinceMs) >= FULL_AFTER_STEPS,
    stretchToSettle: settleMs / (last(leader.times) - leader.times[0]),
  };
}

export interface SharedSteps {
  /** The time in which all requests were decoding, as a share of the mean reply's. */
  share: number;
  /** The time per token within it. Undefined if it holds no whole step. */
  itlMs?: number;
}

/** The part of a pass from the last request's first token until the first request finishes. */
export function sharedStepsOf(records: readonly TimedRecord[]): SharedSteps {
  const replies = records.map(eventTimes);
  const startMs = Math.max(...replies.map((times) => times[0]));
  const endMs = Math.min(...replies.map(last));
  let replyMs = 0;
  let sharedMs = 0;
  let sharedTokens = 0;
  for (const [index, times] of replies.entries()) {
    replyMs += last(times) - times[0];
    for (let event = 1; event < times.length; event++) {
      if (times[event - 1] < startMs || times[event] > endMs) continue;
      sharedMs += times[event] - times[event - 1];
      sharedTokens += records[index].eventTokens?.[event] ?? 1;
    }
  }
  return {
    share: ((endMs - startMs) * records.length) / replyMs,
    itlMs: sharedMs > 0 && sharedTokens > 0 ? sharedMs / sharedTokens : undefined,
  };
}

/** The times of a reply's events, on the clock of the whole pass. */
export function eventTimes({ sentAtMs, eventAtMs = [] }: TimedRecord): number[] {
  return eventAtMs.map((ms) => sentAtMs + ms);
}

/** Keeps only the first of the events that were read together. */
function separateReads(times: number[]): number[] {
  const gaps = gapsOf(times);
  const minGapMs = gaps.length > 0 ? SAME_READ_SHARE * percentile(gaps, 50) : 0;
  return times.filter((_, event) => event === 0 || gaps[event - 1] > minGapMs);
}

function gapsOf(times: number[]): number[] {
  return times.slice(1).map((time, index) => time - times[index]);
}

function last(values: number[]): number {
  return values[values.length - 1];
}
