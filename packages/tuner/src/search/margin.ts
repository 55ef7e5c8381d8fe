// Works out how far below the maximum to stay, so that a margin of memory is left free.
import type { TrialEvidence } from "../trial/trial.js";
import type { MemoryEstimate } from "./estimate.js";
import { forecast } from "./forecast.js";

/** Spare memory counts towards the margin only after this many of its likely errors are taken off. */
const CAUTION_ERRORS = 2;

export interface Headroom {
  stepBytes: number;
  /** What the highest step that fits leaves free, at a cautious guess. */
  spareBytes: number;
}

export function headroomAt(
  estimate: MemoryEstimate,
  trials: readonly TrialEvidence[],
  poolTokens: number,
  maxStep: number,
): Headroom {
  const { stepBytes, limits } = forecast(estimate, trials, poolTokens);
  if (limits.length === 0) return { stepBytes, spareBytes: 0 };
  const cautiousLimit = Math.min(...limits.map(({ step, errorSteps }) => step - CAUTION_ERRORS * errorSteps));
  const spareSteps = cautiousLimit - maxStep;
  // Unless all experts fit, the next step has failed, so figures that promise room for it are wrong.
  const isCredible = spareSteps > 0 && (maxStep === estimate.steps || spareSteps < 1);
  return { stepBytes, spareBytes: isCredible ? spareSteps * stepBytes : 0 };
}

/** The highest step that leaves `bytes` free. It can be below 0, or above the last step. */
export function stepLeaving(bytes: number, maxStep: number, { stepBytes, spareBytes }: Headroom): number {
  return maxStep + Math.floor((spareBytes - bytes) / stepBytes);
}
