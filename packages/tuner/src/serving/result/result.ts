// Puts what tune-serving found into its result document.
import { withoutUndefined } from "@llmkit/core";
import { describeCommand } from "@llmkit/launcher";
import {
  maskResult,
  type ResultDocument,
  type ServingAnswer,
  type ServingTrial,
  type ServingTuning,
  type ServingTuningResult,
  stopReason,
} from "@llmkit/results";
import type { ServingJob } from "../job.js";
import { describeSearch } from "../plan.js";
import { type Conclusion, conclude, soloTrialsOf } from "../search/conclude.js";
import { findingsOf, judged } from "../search/judge.js";
import { setsOf } from "../search/standings.js";
import { flagsOf, launchOf, maskerOf } from "../space/command.js";
import type { SavedServingTrial } from "../trial/trial.js";
import { type Sides, servingCasesOf } from "./cases.js";
import { stopForNoAnswer } from "./stop.js";
import { servingWarnings } from "./warnings.js";

export type RunFacts = Pick<ServingTuning, "stoppedBy" | "resumed" | "folder" | "lines">;

export function buildServingResult(
  document: ResultDocument,
  job: ServingJob,
  saved: readonly SavedServingTrial[],
  run: RunFacts,
): ServingTuningResult {
  const trials = judged(saved);
  const findings = findingsOf(saved);
  const conclusion = conclude(job.space, findings, job.looks);
  const { standings, best, verdict } = conclusion;
  const stop = document.error ? undefined : stopForNoAnswer(job, findings, conclusion, run.stoppedBy);
  const error = document.error ?? (stop && stopReason(stop));
  // A run that Ctrl-C or a fault ended has a part of its confirmation at most, and the rerun completes it.
  const confirmation = error ? undefined : conclusion.confirmation;
  const sides = error ? { defaults: [], best: [] } : sidesOf(findings, conclusion);

  const tuning: ServingTuning = {
    ...describeSearch(job),
    sets: { total: job.space.size, tried: setsOf(findings).length, pruned: standings.pruned.size },
    answer: verdict && !error ? answerOf(job, verdict, best) : undefined,
    best:
      best === undefined
        ? undefined
        : {
            flags: flagsOf(job, best),
            command: describeCommand(launchOf(job, best, "serve")),
            trials: trials.filter(({ set }) => set === best).map(({ number }) => number),
          },
    confirmation,
    trials: trials.map(publicTrial),
    frontier: { ttft: frontierOf(trials, "ttftP99Ms"), tpot: frontierOf(trials, "tpotP99Ms") },
    ...run,
    lines: run.lines ?? stop?.lines,
  };
  const result = {
    ...document,
    cases: trials.some(({ score }) => score !== undefined)
      ? servingCasesOf(job, trials, sides, confirmation)
      : [],
    warnings: [...job.warnings, ...servingWarnings({ job, tuning, findings, sides })],
    error,
    tuning,
  };
  return maskResult(withoutUndefined(result), maskerOf(job));
}

/** A trial without what only the search reads. */
export function publicTrial(trial: SavedServingTrial): ServingTrial {
  const { number, phase, flags, outcome, message, lines, isShort, score, figures, limit } = trial;
  const { simulated, startedAt, durationS, log } = trial;
  return {
    number,
    phase,
    flags,
    outcome,
    message,
    lines,
    isShort,
    score,
    figures,
    limit,
    simulated,
    startedAt,
    durationS,
    log,
  };
}

function answerOf(
  job: ServingJob,
  verdict: ServingAnswer["verdict"],
  best: number | undefined,
): ServingAnswer {
  const set = verdict === "no-better" ? null : (best ?? null);
  const flags =
    set === null ? Object.fromEntries(job.axes.map(({ name }) => [name, null])) : flagsOf(job, set);
  return { verdict, flags, command: describeCommand(launchOf(job, set, "serve")) };
}

function sidesOf(findings: readonly SavedServingTrial[], { best, confirmation }: Conclusion): Sides {
  if (!confirmation) return { defaults: [], best: best === undefined ? [] : soloTrialsOf(findings, best) };
  const trialsOf = (side: keyof Sides): SavedServingTrial[] =>
    findings.filter(({ number }) => confirmation.pairs.some((pair) => pair[side] === number));
  return { defaults: trialsOf("defaults"), best: trialsOf("best") };
}

/** The Pareto frontier: in the order of their latency, the trials that are faster than all before them. */
export function frontierOf(trials: readonly ServingTrial[], latency: "ttftP99Ms" | "tpotP99Ms"): number[] {
  const points = trials.flatMap(({ number, score, figures }) => {
    const tokensPerS = figures?.outputTokensPerS;
    const latencyMs = figures?.[latency];
    return score === undefined || tokensPerS === undefined || latencyMs === undefined
      ? []
      : [{ number, tokensPerS, latencyMs }];
  });
  points.sort((a, b) => a.latencyMs - b.latencyMs || b.tokensPerS - a.tokensPerS);
  const frontier: typeof points = [];
  for (const point of points) {
    if (point.tokensPerS > (frontier.at(-1)?.tokensPerS ?? -Infinity)) frontier.push(point);
  }
  return frontier.map(({ number }) => number);
}
