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
    const recommended = Math.max(lowest, Math.min(max, stepLeaving(marginBytes, max, headroom)));

    // The steps are fixed before any is launched, since each pass adds figures that could move them by one.
    const steps = [recommended, ...otherSteps(lowest, recommended)];
    const failedStep = await firstToFail(search, steps, isReusable);
    if (failedStep === undefined) return { max, recommended, ...headroom };
    if (failedStep === 0) lowest = 1;
  }
}

async function firstToFail<Trial extends TrialEvidence>(
  { poolTokens, trials, attempt }: StepSearch<Trial>,
  steps: number[],
  isReusable: (trial: Trial) => boolean,
): Promise<number | undefined> {
  for (const step of steps) {
    const earlier = trials().filter((trial) => trial.step === step && trial.poolTokens === poolTokens);
    if (earlier.some((trial) => trial.outcome === "passed" && isReusable(trial))) continue;
    const { outcome } = await attempt(step);
    if (outcome !== "passed") return step;
  }
  return undefined;
}

function failedAtZero({ trials, poolTokens }: StepSearch<TrialEvidence>): boolean {
  return trials().some((trial) => trial.step === 0 && trial.poolTokens === poolTokens && lacksMemory(trial));
}
