import { describeCommand } from "@llmkit/launcher";
import type { ResultDocument } from "@llmkit/results";
import { launchAt } from "../engines/command.js";
import { engines } from "../engines/index.js";
import type { Hardware } from "../run/hardware.js";
import type { Job } from "../run/job.js";
import { hardwareOf, type Placement, placementAt } from "../run/plan.js";
import type { State } from "../run/state.js";
import { stepLeaving } from "../search/margin.js";
import type { Answer } from "../search/search.js";
import { type Trial, usedNoGpu } from "../trial/types.js";
import { casesOf } from "./cases.js";
import { warningsOf } from "./warnings.js";

export interface Found {
  resumed: number;
  answer?: Answer;
  /** The most steps for each further pool, or undefined where none fits. */
  sweep: Map<number, number | undefined>;
  lines?: string[];
}

export interface TuningAnswer {
  max: Placement;
  /** The count one above `max`, which lacked memory. Absent when `max` is all the experts. */
  failed?: Placement;
  recommended: Placement;
  /** What `recommended` leaves free on each GPU, at a cautious estimate. */
  marginBytes: number;
  /** To serve with `recommended`: for a POSIX shell, with secrets masked. */
  command: string;
  /** What other KV pools would leave room for with the same margin. Estimated, and null where nothing would fit. */
  trade: { poolTokens: number; recommended: Placement | null }[];
}

export interface TuningResult extends ResultDocument {
  tuning: {
    /** The flag that the search set. */
    flag: string;
    /** Absent if the search stopped without one. */
    answer?: TuningAnswer;
    /** The proved maximum for each pool of `contextSweep`, or null where nothing fits. */
    sweep: { poolTokens: number; max: Placement | null }[];
    /** Their speed is among the cases. */
    trials: Omit<Trial, "speed">[];
    /** How many of them an earlier run launched. */
    resumed: number;
    hardware: Hardware;
    /** Holds the trials and their logs. */
    folder: string;
    /** The log lines that show why the search stopped. */
    lines?: string[];
  };
}

export function report(document: ResultDocument, job: Job, state: State, found: Found): TuningResult {
  const answer = found.answer && answerOf(job, found.answer);
  if (answer && usedNoGpu(state.trials)) Object.assign(answer, { marginBytes: 0, trade: [] });
  const sweep = [...found.sweep].map(([poolTokens, max]) => ({
    poolTokens,
    max: max === undefined ? null : placementAt(job, max),
  }));
  return {
    ...document,
    cases: casesOf(job, state.trials, answer, sweep),
    warnings: [...job.warnings, ...warningsOf(job, state.trials, found.answer, answer)],
    tuning: {
      flag: engines[job.settings.engine].flag,
      answer,
      sweep,
      trials: state.trials.map(({ speed: _, ...trial }) => trial),
      resumed: found.resumed,
      hardware: hardwareOf(job),
      folder: state.folder,
      lines: found.lines,
    },
  };
}

function answerOf(job: Job, answer: Answer): TuningAnswer {
  const { max, recommended, stepBytes, spareBytes } = answer;
  const { settings, estimate } = job;
  const poolTokens = settings.maxTotalTokens;
  // Other pools are estimated from the KV bytes a token.
  const poolFactors = job.model.unreadLayers ? [] : [0.25, 0.5, 2, 4];
  const trade = poolFactors.map((times) => {
    const more = (times - 1) * poolTokens * estimate.kvBytesPerToken;
    const step = Math.min(estimate.steps, stepLeaving(settings.marginBytes + more, max, answer));
    return {
      poolTokens: Math.round(times * poolTokens),
      recommended: step < 0 ? null : placementAt(job, step),
    };
  });
  return {
    max: placementAt(job, max),
    failed: max < estimate.steps ? placementAt(job, max + 1) : undefined,
    recommended: placementAt(job, recommended),
    marginBytes: Math.round(spareBytes + (max - recommended) * stepBytes),
    command: describeCommand(launchAt(job, { step: recommended, poolTokens }, false)),
    trade,
  };
}
