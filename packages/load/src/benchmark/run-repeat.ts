import type { Measurement } from "@llmkit/results";
import { now } from "../clock.js";
import { LoadError } from "../error.js";
import { ClientHealth } from "../metrics/client-health.js";
import type { Failures } from "../metrics/failures.js";
import { RankShare } from "../metrics/rank-share.js";
import { toRecord } from "../metrics/record.js";
import { type Limits, Tally } from "../metrics/tally.js";
import type { SenderReport } from "../sender/messages.js";
import { type Sampler, startSampler } from "../server/sampler.js";
import { explainFailure } from "../server/target.js";
import type { Tokenizer } from "../workloads/types.js";
import type { ServingBenchmarkOptions } from "./options.js";
import type { Pacing } from "./pacing.js";
import type { ServingCase } from "./plan.js";
import { ownName, type Session } from "./session.js";

// A server that takes no connection this many times in a row, or for this long, is gone.
const LOST_AFTER = { requests: 1000, ms: 5000 };

export function limitsOf({ ttftMs = 1000, tpotMs = 100 }: ServingBenchmarkOptions): Limits {
  return { ttftMs, tpotMs };
}

export interface RepeatPlan {
  point: ServingCase;
  pacing: Pacing;
  repeat: number;
  /** Sets this repeat's prompts and request ids apart from the rest of the run's. */
  label: string;
  failures: Failures;
  /** For one rank among several: waits until all have come to this step. */
  barrier?(step: string): Promise<void>;
}

export interface RepeatOutcome {
  measurement: Measurement;
  tally: Tally;
  clientSymptoms: string[];
  threads: number;
  stoppedBy?: unknown;
}

export async function runRepeat(session: Session, plan: RepeatPlan): Promise<RepeatOutcome> {
  const { options, target } = session;
  const { point, pacing, repeat, failures } = plan;
  const tally = new Tally(limitsOf(options));
  const share = options.ranks && new RankShare(options.ranks.rankInfo.rank, pacing.openLoop);
  const health = new ClientHealth(pacing.firstWave);
  const lost = new AbortController();
  const texts: string[] = [];
  const run = { startAt: 0, startedAt: new Date(), jobsDone: 0, sampler: undefined as Sampler | undefined };
  let unreachable = { count: 0, since: 0 };

  const showProgress = (): void =>
    options.onProgress?.({
      phase: "measuring",
      case: point.name,
      repeat,
      done: run.jobsDone,
      total: pacing.count === Infinity ? undefined : pacing.count,
      elapsedMs: now() - run.startAt,
      durationMs: options.durationMs,
    });

  function onReport(report: SenderReport): void {
    health.addReport(report);
    for (const outcome of report.outcomes) {
      const { failure, endedAt } = outcome;
      if (failure) {
        failure.message = explainFailure(target, failure);
        failures.add(failure);
      }
      const record = toRecord(outcome, run.startAt);
      const isGood = tally.add(record, outcome);
      share?.add(record, record.inputTokens ?? outcome.plannedInputTokens ?? 0, isGood);
      health.addOutcome(outcome);
      if (outcome.turn === 0) run.jobsDone++;
      if (record.text !== undefined && session.context.tokenizer) texts.push(record.text);
      // A server that echoes its request puts the user's secrets into its reply.
      record.text &&= target.secrets.serverText.maskValues(record.text);
      options.onRecord?.(record, { case: point.name, repeat });

      if (failure?.cause !== "refused" && failure?.cause !== "connect") unreachable = { count: 0, since: 0 };
      else if (unreachable.count++ === 0) unreachable.since = endedAt;
      else if (unreachable.count >= LOST_AFTER.requests || endedAt - unreachable.since >= LOST_AFTER.ms) {
        lost.abort(new LoadError("server-lost", `the server at ${target.url} was lost: ${failure.message}`));
      }
    }
    showProgress();
  }

  const signal = AbortSignal.any([lost.signal, ...(options.signal ? [options.signal] : [])]);
  const passing = session.senders.run({
    setup: {
      ...session.setup,
      concurrency: pacing.concurrency,
      keepText: options.keepText ?? false,
      idPrefix: ownName(plan.label, options),
    },
    jobs: pacing.jobs(options.nonce === false ? "" : plan.label),
    firstWave: pacing.firstWave,
    durationMs: pacing.deadlineMs,
    signal,
    onReport,
    whenReady: plan.barrier && (async () => plan.barrier?.("measuring")),
    onStart(startAt) {
      Object.assign(run, {
        startAt,
        startedAt: new Date(),
        sampler: options.sample === false ? undefined : startSampler(target),
      });
      showProgress();
    },
  });
  const { peakInFlight, dropped, threads, error } = await passing.catch((error) => ({
    peakInFlight: undefined,
    dropped: 0,
    threads: 0,
    error,
  }));
  // A server that went away near the end leaves too few refusals to stop the run, but spoils it as much.
  if (unreachable.count > 0) lost.abort(new LoadError("server-lost", `the server at ${target.url} was lost`));
  const stoppedBy = signal.aborted ? signal.reason : error;
  const samples = await run.sampler?.stop();

  const figures = tally.figures();
  const retokenized =
    texts.length > 0 && !stoppedBy ? await countTokens(texts, session.context.tokenizer) : undefined;
  const values = {
    ...figures.values,
    ...health.values,
    peak_concurrency: peakInFlight,
    unfinished_requests: dropped || undefined,
    unsent_requests: (point.requestRate && !stoppedBy && pacing.count - run.jobsDone) || undefined,
    output_tokens_retokenized: retokenized,
  };
  const measurement = {
    ...figures,
    ...share?.figures(tally),
    values,
    samples,
    startedAt: run.startedAt,
    complete: stoppedBy === undefined,
  };
  return { measurement, tally, clientSymptoms: health.symptoms, threads, stoppedBy };
}

/** Undefined if the tokenizer fails: an extra figure must not cost the run. */
async function countTokens(texts: string[], tokenizer?: Tokenizer): Promise<number | undefined> {
  let total = 0;
  for (const text of texts) {
    const ids = await tokenizer?.encode(text).catch(() => undefined);
    if (!ids) return undefined;
    total += ids.length;
  }
  return total;
}
