// Forecasts the step at which the GPU's memory runs out, by linear extrapolation.
//
// Each step moves the same bytes of weights onto the GPU, so spare memory falls in a straight line. A reading of the
// spare memory at any step (see spare.ts) therefore gives the step at which that line reaches zero. For each kind of
// memory, the reading that gives that step most precisely is kept. The chance that a step fits then follows from a
// Cauchy distribution around each forecast, mixed with a small chance that the forecasts are worthless.
import { GIB } from "@llmkit/core";
import type { TrialEvidence } from "../trial/trial.js";
import type { MemoryEstimate } from "./estimate.js";
import { poolSpare, type SpareReading, workingSpare } from "./spare.js";

// Like the errors in spare.ts, these constants are judgements. They steer the search and do not decide the maximum.

/** The relative error of a step's bytes, where two trials' logs give them and where only the model's files do. */
const MEASURED_SLOPE_ERROR = 0.005;
const ESTIMATED_SLOPE_ERROR = 0.04;
/** The chance that the forecast is worthless. It turns the search into bisection once the forecast has failed. */
const WORTHLESS_CHANCE = 0.05;

// Logs round their figures, and some engines move whole tensors, so a slope over few steps can mislead. It is trusted
// over this many steps, or else if the weights rose by enough and the slope is near the estimated one.
const TRUSTED_SLOPE_STEPS = 4;
const TRUSTED_RISE_BYTES = 0.2 * GIB;
/** Half a doubling, which is a factor of 1.4 either way. */
const TRUSTED_SLOPE_LOG2_RATIO = 0.5;

/** Where one kind of memory runs out. */
export interface MemoryLimit {
  /** The step, with its fraction. */
  step: number;
  errorSteps: number;
}

export interface Forecast {
  stepBytes: number;
  /** The lowest limit decides. Empty if nothing is known of the GPU. */
  limits: MemoryLimit[];
}

export function forecast(
  estimate: MemoryEstimate,
  trials: readonly TrialEvidence[],
  poolTokens: number,
): Forecast {
  const measuredBytes = measuredStepBytes(estimate, trials);
  const stepBytes = measuredBytes ?? estimate.stepBytes;
  const slopeError = measuredBytes === undefined ? ESTIMATED_SLOPE_ERROR : MEASURED_SLOPE_ERROR;
  const inputs = { estimate, trials, poolTokens };
  const limits = [poolSpare(inputs), workingSpare(inputs)]
    .filter((readings) => readings.length > 0)
    .map((readings) => mostPreciseLimit(readings, stepBytes, slopeError));
  return { stepBytes, limits };
}

/** The chance that a step fits. `steps` is the last step. */
export function chanceOfFit({ limits }: Forecast, step: number, steps: number): number {
  // Without a forecast, each answer from "none fits" to "all fit" is as likely as any other.
  const uninformedChance = 1 - (step + 1) / (steps + 2);
  if (limits.length === 0) return uninformedChance;

  // The Cauchy distribution has heavy tails, so the search leaves a wrong forecast in strides that double.
  let forecastChance = 1;
  for (const limit of limits) {
    forecastChance *= 0.5 - Math.atan((step - limit.step) / limit.errorSteps) / Math.PI;
  }
  return (1 - WORTHLESS_CHANCE) * forecastChance + WORTHLESS_CHANCE * uninformedChance;
}

/** The most steps that the forecast expects to fit: -1 for none, and undefined if it cannot tell. */
export function expectedStep({ limits }: Forecast, steps: number): number | undefined {
  if (limits.length === 0) return undefined;
  const lowestLimit = Math.min(...limits.map(({ step }) => Math.floor(step)));
  return Math.max(-1, Math.min(steps, lowestLimit));
}

function mostPreciseLimit(readings: SpareReading[], stepBytes: number, slopeError: number): MemoryLimit {
  const zeroOf = ({ step, bytes }: SpareReading): number => step + bytes / stepBytes;
  const byPrecision = [...readings].sort((a, b) => a.errorBytes - b.errorBytes);
  // A reading's error grows with its distance from the limit. The most precise reading estimates that distance.
  const roughLimit = zeroOf(byPrecision[0]);
  const limits = byPrecision.map((reading) => {
    const distance = Math.abs(roughLimit - reading.step);
    return {
      step: zeroOf(reading),
      errorSteps: Math.hypot(reading.errorBytes / stepBytes, slopeError * distance),
    };
  });
  return limits.sort((a, b) => a.errorSteps - b.errorSteps)[0];
}

/** The bytes of a step by the two trials furthest apart that logged their weights, if that slope can be trusted. */
function measuredStepBytes(estimate: MemoryEstimate, trials: readonly TrialEvidence[]): number | undefined {
  const loaded = trials
    .filter(({ figures }) => figures.weightBytes !== undefined)
    .sort((a, b) => a.step - b.step);
  const first = loaded[0];
  const last = loaded.at(-1);
  if (!last || last.step === first.step) return undefined;

  const stepsApart = last.step - first.step;
  const riseBytes = Number(last.figures.weightBytes) - Number(first.figures.weightBytes);
  const slope = riseBytes / stepsApart;
  const isNearEstimate = Math.abs(Math.log2(slope / estimate.stepBytes)) < TRUSTED_SLOPE_LOG2_RATIO;
  const isTrusted = stepsApart >= TRUSTED_SLOPE_STEPS || (riseBytes > TRUSTED_RISE_BYTES && isNearEstimate);
  return slope > 0 && isTrusted ? slope : undefined;
}
