// Chooses the next step to launch, by probabilistic bisection with a budget.
//
// A launch tells the most when it is as likely to pass as to fail, so the search tries the step whose chance by the
// forecast is nearest a half. The forecast may be wrong, so the choice is kept to steps from which plain bisection could
// still finish within a fixed number of launches, whichever way this one goes.
import { lacksMemory, type TrialEvidence } from "../trial/trial.js";
import type { MemoryEstimate } from "./estimate.js";
import { chanceOfFit, forecast } from "./forecast.js";

/** The launches that the search may take beyond bisection's worst case. */
const EXTRA_LAUNCHES = 2;

/** The first launch leans towards passing, since a server that gets to serve shows more figures than one that fails. */
const FIRST_PASS_CHANCE = 0.7;
const LATER_PASS_CHANCE = 0.5;

// An outcome that leaves nearly as many answers as the remaining launches can tell apart forces the rest of the search
// to be bisection, which wastes the forecast. Each of those launches counts against a step like an eighth of a chance.
const FORCED_BISECTION_SHARE = 0.75;
const FORCED_LAUNCH_COST = 1 / 8;

export interface StepBounds {
  /** The highest step that passed, or -1. */
  passed: number;
  /** The lowest step above 0 that lacked memory, or one more than the last step. */
  failed: number;
}

/** A failure at 0 bounds nothing, since some engines fail there and work at 1. A failure outweighs a pass. */
export function boundsOf(trials: readonly TrialEvidence[], steps: number, poolTokens: number): StepBounds {
  const poolTrials = trials.filter((trial) => trial.poolTokens === poolTokens);
  const failures = poolTrials.filter((trial) => lacksMemory(trial) && trial.step > 0);
  const failed = Math.min(steps + 1, ...failures.map(({ step }) => step));
  const passes = poolTrials.filter(({ outcome, step }) => outcome === "passed" && step < failed);
  const passed = Math.max(-1, ...passes.map(({ step }) => step));
  return { passed, failed };
}

/** The most launches that finding the maximum takes. The answer is a step from 0 to `steps`, or that none fits. */
function maxSearchLaunches(steps: number): number {
  return bisectionLaunches(steps + 2) + EXTRA_LAUNCHES;
}

/** The most launches for the search and the confirmation of its answer. */
export function mostLaunches(steps: number): number {
  return maxSearchLaunches(steps) + 1;
}

/** The step to try next, or undefined once the boundary is proved. */
export function nextStep(
  estimate: MemoryEstimate,
  trials: readonly TrialEvidence[],
  poolTokens: number,
): number | undefined {
  const { steps } = estimate;
  const { passed, failed } = boundsOf(trials, steps, poolTokens);
  if (failed - passed === 1) return undefined;
  if (failed === 1) return 0;

  const launchesUsed = trials.filter(
    (trial) => trial.poolTokens === poolTokens && (trial.outcome === "passed" || lacksMemory(trial)),
  ).length;
  const launchesLeft = Math.max(maxSearchLaunches(steps) - launchesUsed, bisectionLaunches(failed - passed));
  // After this launch, bisection can tell this many answers apart. Neither outcome may leave more.
  const maxAnswersLeft = 2 ** (launchesLeft - 1);
  const lowest = Math.max(1, passed + 1, failed - maxAnswersLeft);
  const highest = Math.min(failed - 1, passed + maxAnswersLeft);

  const expected = forecast(estimate, trials, poolTokens);
  const chanceAtPassed = passed < 0 ? 1 : chanceOfFit(expected, passed, steps);
  const chanceAtFailed = failed > steps ? 0 : chanceOfFit(expected, failed, steps);
  const wantedChance = launchesUsed === 0 ? FIRST_PASS_CHANCE : LATER_PASS_CHANCE;

  const forcedCost = (answersLeft: number): number => {
    const isForced = answersLeft > FORCED_BISECTION_SHARE * maxAnswersLeft;
    return isForced ? FORCED_LAUNCH_COST * bisectionLaunches(answersLeft) : 0;
  };
  const costOf = (step: number): number => {
    // This is the chance of a pass, given that the boundary lies between the bounds.
    const passChance =
      (chanceOfFit(expected, step, steps) - chanceAtFailed) / (chanceAtPassed - chanceAtFailed);
    const costIfPassed = passChance * forcedCost(failed - step);
    const costIfFailed = (1 - passChance) * forcedCost(step - passed);
    return Math.abs(passChance - wantedChance) + costIfPassed + costIfFailed;
  };

  let best = Math.floor((lowest + highest) / 2);
  for (let step = lowest; step <= highest; step++) {
    if (costOf(step) < costOf(best)) best = step;
  }
  return best;
}

function bisectionLaunches(answers: number): number {
  return Math.ceil(Math.log2(answers));
}
