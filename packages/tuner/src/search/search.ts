// The search's two loops. `findMax` launches until one step has passed and the next has lacked memory.
// `findAnswer` then steps back by the margin, and confirms that step with a launch of its own.
import { lacksMemory, type TrialEvidence } from "../trial/trial.js";
import { boundsOf, nextStep } from "./boundary.js";
import type { MemoryEstimate } from "./estimate.js";
import { type Headroom, headroomAt, stepLeaving } from "./margin.js";

export interface StepSearch<Trial extends TrialEvidence> {
  estimate: MemoryEstimate;
  poolTokens: number;
  /** The trials that count so far, with any KV pool. */
  trials(): readonly Trial[];
  /** Launches a step, and adds it to `trials`. Throws if the search cannot go on. A crash at step 0 is no reason to. */
  attempt(step: number): Promise<Trial>;
}

/** The answer, in steps. */
export interface StepAnswer extends Headroom {
  max: number;
  recommended: number;
  /** What the recommended step leaves free. */
  marginBytes: number;
}

export interface Confirmation<Trial> {
  /** More steps that must pass, from the lowest step that works up to the recommended one. */
  otherSteps?(lowest: number, recommended: number): number[];
  /** Whether an earlier pass will do, or the step must be launched again. */
  isReusable?(trial: Trial): boolean;
}

/** The highest step that fits, proved by a failure one above. Undefined if none does. */
export async function findMax<Trial extends TrialEvidence>(
  search: StepSearch<Trial>,
): Promise<number | undefined> {
  const { estimate, poolTokens, trials, attempt } = search;
  for (;;) {
    const step = nextStep(estimate, trials(), poolTokens);
    if (step === undefined) return boundsOf(trials(), estimate.steps, poolTokens).passed;
    if (step === 0 && failedAtZero(search)) return undefined;
    const { outcome } = await attempt(step);
    if (step === 0 && outcome !== "passed") return undefined;
  }
}

/** Finds the maximum, and confirms the step that leaves the margin. If that fails, the bound moves and the search goes on. */
export async function findAnswer<Trial extends TrialEvidence>(
  search: StepSearch<Trial>,
  marginBytes: number,
  { otherSteps = () => [], isReusable = () => true }: Confirmation<Trial> = {},
): Promise<StepAnswer | undefined> {
  const { estimate, poolTokens, trials } = search;
  let lowest = failedAtZero(search) ? 1 : 0;
  for (;;) {
    const max = await findMax(search);
    if (max === undefined || max < lowest) return undefined;
    const headroom = headroomAt(estimate, trials(), poolTokens, max);
    const expected = Math.max(lowest, Math.min(max, stepLeaving(marginBytes, max, headroom)));
    const recommended = await stepBackByTrials(search, { from: expected, lowest, marginBytes, ...headroom });
    // A failure on the way down has moved the bound.
    if (recommended > 0 && trialsAt(search, recommended).some(lacksMemory)) continue;

    // The steps are fixed before any is launched, since each pass adds figures that could move them by one.
    const steps = [recommended, ...otherSteps(lowest, recommended)];
    const failedStep = await firstToFail(search, steps, isReusable);
    if (failedStep === undefined) {
      const expectedBytes = headroom.spareBytes + (max - recommended) * headroom.stepBytes;
      return {
        max,
        recommended,
        marginBytes: shownMargin(search, recommended) ?? expectedBytes,
        ...headroom,
      };
    }
    if (failedStep === 0) lowest = 1;
  }
}

interface StepBack {
  from: number;
  lowest: number;
  marginBytes: number;
  stepBytes: number;
}

/** Where a trial shows its own margin, goes down until one shows enough. */
async function stepBackByTrials(
  search: StepSearch<TrialEvidence>,
  { from, lowest, marginBytes, stepBytes }: StepBack,
): Promise<number> {
  let step = from;
  while (search.estimate.marginFigure && step > lowest) {
    if (trialsAt(search, step).length === 0) await search.attempt(step);
    const lackingBytes = marginBytes - (shownMargin(search, step) ?? marginBytes);
    if (lackingBytes <= 0) break;
    step = Math.max(lowest, step - Math.ceil(lackingBytes / stepBytes));
  }
  return step;
}

function shownMargin(search: StepSearch<TrialEvidence>, step: number): number | undefined {
  const { marginFigure } = search.estimate;
  const pass = trialsAt(search, step).findLast(({ outcome }) => outcome === "passed");
  const bytes = marginFigure && pass?.figures[marginFigure];
  // A log's rounding can put the figure of a pass just below zero.
  return bytes === undefined ? undefined : Math.max(0, bytes);
}

function trialsAt<Trial extends TrialEvidence>(
  { trials, poolTokens }: StepSearch<Trial>,
  step: number,
): Trial[] {
  return trials().filter((trial) => trial.step === step && trial.poolTokens === poolTokens);
}

async function firstToFail<Trial extends TrialEvidence>(
  search: StepSearch<Trial>,
  steps: number[],
  isReusable: (trial: Trial) => boolean,
): Promise<number | undefined> {
  for (const step of steps) {
    const earlier = trialsAt(search, step);
    if (earlier.some((trial) => trial.outcome === "passed" && isReusable(trial))) continue;
    const { outcome } = await search.attempt(step);
    if (outcome !== "passed") return step;
  }
  return undefined;
}

function failedAtZero(search: StepSearch<TrialEvidence>): boolean {
  return trialsAt(search, 0).some(lacksMemory);
}
