// Finds the most steps that fit: by the forecast where that is safe, and never much slower than by bisection.
import { type Evidence, lacksMemory } from "../trial/types.js";
import type { Estimate } from "./estimate.js";
import { chanceAt, forecast } from "./forecast.js";

/** Launches beyond bisection's worst case. The confirmation of the recommended count may add one. */
const EXTRA_LAUNCHES = 2;

export interface Bounds {
  /** The most steps that passed, or -1. */
  passed: number;
  /** The fewest above 0 that lacked memory, or one more than all. */
  failed: number;
}

/** A failure at 0 bounds nothing, since some engines fail there and work at 1. A failure outweighs a pass. */
export function boundsOf(trials: readonly Evidence[], steps: number, poolTokens: number): Bounds {
  const own = trials.filter((trial) => trial.poolTokens === poolTokens);
  const failed = Math.min(steps + 1, ...own.flatMap((trial) => (lacksMemory(trial) && trial.step) || []));
  const passes = own.filter(({ outcome, step }) => outcome === "passed" && step < failed);
  return { passed: Math.max(-1, ...passes.map(({ step }) => step)), failed };
}

/** The step to try next, or undefined once the boundary is proved. */
export function nextStep(
  estimate: Estimate,
  trials: readonly Evidence[],
  poolTokens: number,
): number | undefined {
  const { steps } = estimate;
  const { passed, failed } = boundsOf(trials, steps, poolTokens);
  if (failed - passed === 1) return undefined;
  if (failed === 1) return 0;

  const decided = trials.filter(
    (trial) => trial.poolTokens === poolTokens && (trial.outcome === "passed" || lacksMemory(trial)),
  );
  const bisections = (answers: number): number => Math.ceil(Math.log2(answers));
  const left = Math.max(bisections(steps + 2) + EXTRA_LAUNCHES - decided.length, bisections(failed - passed));
  // Whichever way this trial goes, bisection must be able to finish in the launches that are left.
  const reach = 2 ** (left - 1);
  const [lowest, highest] = [Math.max(1, passed + 1, failed - reach), Math.min(failed - 1, passed + reach)];

  const expected = forecast(estimate, trials, poolTokens);
  const chance = (step: number): number =>
    step < 0 ? 1 : step > steps ? 0 : chanceAt(expected, step, steps);
  const [sure, never] = [chance(passed), chance(failed)];
  const cost = (step: number): number => {
    const passes = (chance(step) - never) / (sure - never);
    // An outcome that leaves no launch to spare forces the rest to be bisection.
    const forced = (answers: number): number => (answers > (3 * reach) / 4 ? bisections(answers) / 8 : 0);
    // A server that gets to serve shows more figures than one that fails.
    const aim = decided.length === 0 ? 0.7 : 0.5;
    return Math.abs(passes - aim) + passes * forced(failed - step) + (1 - passes) * forced(step - passed);
  };
  let best = Math.floor((lowest + highest) / 2);
  for (let step = lowest; step <= highest; step++) if (cost(step) < cost(best)) best = step;
  return best;
}
