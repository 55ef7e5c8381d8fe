import { type Evidence, lacksMemory } from "../trial/types.js";
import { boundsOf, nextStep } from "./boundary.js";
import type { Estimate } from "./estimate.js";
import { type Room, roomAt, stepLeaving } from "./margin.js";

export interface Search<Trial extends Evidence> {
  estimate: Estimate;
  poolTokens: number;
  /** The trials that count, of every pool. */
  trials(): readonly Trial[];
  /** Adds to them. Throws if the search cannot go on, which a crash at 0 is no reason for. */
  attempt(step: number): Promise<Trial>;
}

export interface Answer extends Room {
  max: number;
  recommended: number;
}

/** The most steps that fit, proved by a failure one above. Undefined if none does. */
export async function findMax<Trial extends Evidence>(search: Search<Trial>): Promise<number | undefined> {
  const { estimate, poolTokens, trials, attempt } = search;
  for (;;) {
    const step = nextStep(estimate, trials(), poolTokens);
    if (step === undefined) return boundsOf(trials(), estimate.steps, poolTokens).passed;
    if (step === 0 && failedAtZero(search)) return undefined;
    if ((await attempt(step)).outcome !== "passed" && step === 0) return undefined;
  }
}

function failedAtZero({ trials, poolTokens }: Search<Evidence>): boolean {
  return trials().some((trial) => trial.step === 0 && trial.poolTokens === poolTokens && lacksMemory(trial));
}

/**
 * Also confirms the count that leaves the margin, and those that `alsoWanted` names. `isEnough` says whether an
 * earlier pass will do. If one of them lacks memory after all, the bound moves and the search goes on.
 */
export async function findAnswer<Trial extends Evidence>(
  search: Search<Trial>,
  marginBytes: number,
  alsoWanted: (recommended: number, lowest: number) => number[] = () => [],
  isEnough: (trial: Trial) => boolean = () => true,
): Promise<Answer | undefined> {
  const { estimate, poolTokens, trials, attempt } = search;
  const hasPassed = (step: number): boolean =>
    trials().some(
      (each) =>
        each.step === step && each.poolTokens === poolTokens && each.outcome === "passed" && isEnough(each),
    );
  let lowest = failedAtZero(search) ? 1 : 0;
  for (;;) {
    const max = await findMax(search);
    if (max === undefined || max < lowest) return undefined;
    const room = roomAt(estimate, trials(), poolTokens, max);
    const recommended = Math.max(lowest, Math.min(max, stepLeaving(marginBytes, max, room)));
    const answer = { max, recommended, ...room };

    let isSteady = true;
    // The counts are fixed first, since each pass adds figures that could move them by a step.
    for (const step of [recommended, ...alsoWanted(recommended, lowest)]) {
      isSteady = hasPassed(step) || (await attempt(step)).outcome === "passed";
      if (!isSteady && step === 0) lowest = 1;
      if (!isSteady) break;
    }
    if (isSteady) return answer;
  }
}
