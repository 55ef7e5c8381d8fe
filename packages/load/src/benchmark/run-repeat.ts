// Measures one repeat of a case: sends its jobs, and adds up each request as the sending threads report it.
import type { Repeat, Stoppable } from "@llmkit/ranks";
import type { Measurement, ServingValues } from "@llmkit/results";
import { type ServerSide, ServerWatch } from "../account/watch.js";
import { now } from "../clock.js";
import { ClientHealth } from "../metrics/client-health.js";
import type { Failures } from "../metrics/failures.js";
import { RankTimelines } from "../metrics/rank-timelines.js";
import { toRecord } from "../metrics/record.js";
import { Tally } from "../metrics/tally.js";
import type { RequestOutcome } from "../sender/messages.js";
import { type PassSummary, runPass } from "../sender/pass.js";
import { explainFailure } from "../server/target.js";
import type { Tokenizer } from "../workloads/types.js";
import { LostServerWatch } from "./lost-server.js";
import type { Pacing } from "./pacing.js";
import type { ServingCase } from "./plan.js";
import { type Session, withRank } from "./session.js";

/** The shares of a session's turns may add up to this much less than 1. */
const SUM_ERROR = 1e-6;

/** What the repeats of one case share. */
export interface CaseRun {
  planned: ServingCase;
  /** The case's place in the run, from 0. */
  caseIndex: number;
  pacing: Pacing;
  failures: Failures;
}

export interface RepeatOutcome extends Stoppable {
  measurement: Measurement;
  tally: Tally;
  serverSide: ServerSide;
  clientSymptoms: string[];
  threads: number;
}

export async function runRepeat(
  session: Session,
  { planned, caseIndex, pacing, failures }: CaseRun,
  { index: repeat, barrier }: Repeat,
): Promise<RepeatOutcome> {
  const { settings, target } = session;
  const { tokenizer } = session.context;
  const tally = new Tally({ ttftMs: settings.ttftMs, tpotMs: settings.tpotMs });
  const timelines = settings.ranks && new RankTimelines(settings.ranks.rankInfo.rank, pacing.openLoop);
  const health = new ClientHealth(pacing.firstWave);
  const lostServer = new LostServerWatch(target.url);
  const serverWatch = new ServerWatch(session);
  const replyTexts: string[] = [];
  let startAt = 0;
  let startedAt = new Date();
  let jobsSent = 0;
  /** An agent's session counts by the share of its turns that have ended. */
  let jobsDone = 0;
  let doneInPart = 0;

  function showProgress(partialReplies = 0): void {
    // The later turns of conversations are replies too, and would make the sum fall as they end.
    doneInPart = Math.min(pacing.count, Math.max(doneInPart, jobsDone + partialReplies));
    settings.onProgress?.({
      phase: "measuring",
      case: planned.name,
      repeat,
      done: Math.floor(jobsDone + SUM_ERROR),
      doneInPart,
      total: pacing.count === Infinity ? undefined : pacing.count,
      elapsedMs: now() - startAt,
      durationMs: settings.durationMs,
    });
  }

  function addOutcome(outcome: RequestOutcome): void {
    const { failure } = outcome;
    if (failure) {
      failure.message = explainFailure(target, failure);
      failures.add(failure);
    }
    const record = toRecord(outcome, startAt);
    const isGood = tally.add(record, outcome);
    timelines?.add(record, record.inputTokens ?? outcome.plannedInputTokens ?? 0, isGood);
    health.addOutcome(outcome);
    serverWatch.add(record);
    const isFirstTurn = outcome.turn === 0;
    if (isFirstTurn) jobsSent++;
    jobsDone += outcome.jobShare ?? Number(isFirstTurn);
    if (record.text !== undefined && tokenizer) replyTexts.push(record.text);
    // A server that echoes its request puts the user's secrets into its reply.
    record.text &&= target.secrets.serverText.maskValues(record.text);
    settings.onRecord?.(record, { case: planned.name, repeat });
    lostServer.add(outcome);
  }

  // The label sets this repeat's prompts and request ids apart from the rest of the run's.
  const label = `${session.nonce}-${caseIndex}-${repeat}`;
  const nonce = settings.nonce === false ? "" : label;
  const signal = settings.signal ? AbortSignal.any([lostServer.signal, settings.signal]) : lostServer.signal;
  const pass: Partial<PassSummary> = await runPass(session.threads, {
    setup: {
      ...session.setup,
      concurrency: pacing.concurrency,
      keepText: settings.keepText,
      idPrefix: withRank(label, settings),
    },
    jobs: pacing.jobs(nonce),
    sessionTurn: pacing.sessionTurn?.bind(undefined, nonce),
    firstWave: pacing.firstWave,
    durationMs: pacing.deadlineMs,
    signal,
    async whenReady() {
      await serverWatch.sampler?.prepare();
      await barrier?.("measuring");
    },
    onStart(at) {
      startAt = at;
      startedAt = new Date();
      serverWatch.sampler?.start();
      showProgress();
    },
    onReport(report, partialReplies) {
      health.addReport(report);
      for (const outcome of report.outcomes) addOutcome(outcome);
      showProgress(pacing.sessionTurn ? 0 : partialReplies);
    },
  }).catch((error) => ({ error }));
  lostServer.checkAtEnd();
  const stoppedBy = signal.aborted ? signal.reason : pass.error;

  const figures = tally.figures();
  const serverSide = await serverWatch.finish(
    tally,
    figures,
    stoppedBy !== undefined || Boolean(pass.dropped),
  );
  const unsent = planned.requestRate && !stoppedBy ? pacing.count - jobsSent : 0;
  const values: ServingValues = {
    ...figures.values,
    ...health.values,
    ...serverSide.values,
    peak_concurrency: pass.peakInFlight,
    unfinished_requests: pass.dropped || undefined,
    unsent_requests: unsent || undefined,
    output_tokens_retokenized: stoppedBy ? undefined : await countTokens(replyTexts, tokenizer),
  };
  const measurement = {
    ...figures,
    ...timelines?.figures(tally),
    values,
    samples: serverSide.samples,
    startedAt,
    complete: stoppedBy === undefined,
  };
  return {
    measurement,
    tally,
    serverSide,
    clientSymptoms: health.symptoms,
    threads: pass.threads ?? 0,
    stoppedBy,
  };
}

/** Undefined if no text was kept, or if the tokenizer fails: an extra figure must not cost the run. */
async function countTokens(texts: string[], tokenizer?: Tokenizer): Promise<number | undefined> {
  if (!tokenizer || texts.length === 0) return undefined;
  let total = 0;
  for (const text of texts) {
    const ids = await tokenizer.encode(text).catch(() => undefined);
    if (!ids) return undefined;
    total += ids.length;
  }
  return total;
}
