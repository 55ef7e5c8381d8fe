import type { Evidence } from "../trial/types.js";
import type { Estimate } from "./estimate.js";
import { forecast } from "./forecast.js";

export interface Room {
  stepBytes: number;
  /** What the most steps that fit leave free, at a cautious guess. */
  spareBytes: number;
}

export function roomAt(
  estimate: Estimate,
  trials: readonly Evidence[],
  poolTokens: number,
  max: number,
): Room {
  const { stepBytes, limits } = forecast(estimate, trials, poolTokens);
  const spareSteps = limits.length > 0 ? Math.min(...limits.map(({ at, error }) => at - 2 * error)) - max : 0;
  // One more step failed, so figures that promise room for it are wrong.
  const isCredible = spareSteps > 0 && (max === estimate.steps || spareSteps < 1);
  return { stepBytes, spareBytes: isCredible ? spareSteps * stepBytes : 0 };
}

/** The most steps that leave `bytes` free. It can be below none, or above all. */
export function stepLeaving(bytes: number, max: number, { stepBytes, spareBytes }: Room): number {
  return max + Math.floor((spareBytes - bytes) / stepBytes);
}
