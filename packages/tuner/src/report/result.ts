// Puts what a search found into its result document.
import { describeCommand } from "@llmkit/launcher";
import type { ResultDocument, TuningAnswer, TuningResult } from "@llmkit/results";
import { launchAt } from "../engines/command.js";
import { adapterOf } from "../engines/list.js";
import type { TuningJob } from "../run/job.js";
import { placementAt } from "../run/placement.js";
import type { SavedTrials } from "../run/state.js";
import { stepLeaving } from "../search/margin.js";
import type { StepAnswer } from "../search/search.js";
import { type Trial, usedNoGpu } from "../trial/trial.js";
import { casesOf } from "./cases.js";
import { answerWarnings } from "./warnings.js";

/** The other KV pools for which a recommendation is estimated, as multiples of the one that was tuned. */
const TRADE_POOL_FACTORS = [0.25, 0.5, 2, 4];

export interface SearchFindings {
  /** How many trials an earlier run had saved. */
  resumed: number;
  answer?: StepAnswer;
  /** The highest step for each further pool, or undefined where none fits. */
  sweep: Map<number, number | undefined>;
  /** The log lines that show why the search stopped. */
  lines?: string[];
}

export function buildResult(
  document: ResultDocument,
  job: TuningJob,
  { trials, folder }: SavedTrials,
  findings: SearchFindings,
): TuningResult {
  const steps = findings.answer;
  const answer = steps && answerOf(job, trials, steps);
  const sweep = [...findings.sweep].map(([poolTokens, maxStep]) => ({
    poolTokens,
    max: maxStep === undefined ? null : placementAt(job, maxStep),
  }));
  const warnings = [...job.warnings];
  if (steps && answer) warnings.push(...answerWarnings(job, trials, steps, answer.marginBytes));
  return {
    ...document,
    cases: casesOf(job, trials, answer, sweep),
    warnings,
    tuning: {
      flag: adapterOf(job.settings.engine).flag,
      answer,
      sweep,
      trials: trials.map(({ speed: _, ...trial }) => trial),
      resumed: findings.resumed,
      hardware: job.machine.hardware,
      folder,
      lines: findings.lines,
    },
  };
}

function answerOf(job: TuningJob, trials: readonly Trial[], steps: StepAnswer): TuningAnswer {
  const { max, recommended, marginBytes } = steps;
  const usedGpu = !usedNoGpu(trials);
  const isKvKnown = !job.model.unreadLayers;
  const point = { step: recommended, poolTokens: job.settings.maxTotalTokens };
  return {
    max: placementAt(job, max),
    failed: max < job.estimate.steps ? placementAt(job, max + 1) : undefined,
    recommended: placementAt(job, recommended),
    marginBytes: usedGpu ? Math.round(marginBytes) : 0,
    command: describeCommand(launchAt(job, point, "serve")),
    trade: usedGpu && isKvKnown ? estimateTrade(job, steps) : [],
  };
}

/** What would be recommended with other KV pools, by the bytes that a token takes. */
function estimateTrade(job: TuningJob, steps: StepAnswer): TuningAnswer["trade"] {
  const { settings, estimate } = job;
  return TRADE_POOL_FACTORS.map((factor) => {
    const addedBytes = (factor - 1) * settings.maxTotalTokens * estimate.kvBytesPerToken;
    const step = Math.min(estimate.steps, stepLeaving(settings.marginBytes + addedBytes, steps.max, steps));
    return {
      poolTokens: Math.round(factor * settings.maxTotalTokens),
      recommended: step < 0 ? null : placementAt(job, step),
    };
  });
}
