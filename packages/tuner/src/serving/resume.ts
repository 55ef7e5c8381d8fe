// How a run, or a plan for one, takes up the trials that an earlier run saved.
import { TunerError } from "../error.js";
import type { ServingJob } from "./job.js";
import type { SavedServingTrial } from "./trial/trial.js";

export function refuseForeignTrials(
  { space }: ServingJob,
  trials: readonly SavedServingTrial[],
  folder: string,
): void {
  if (trials.every(({ set }) => set === null || set < space.size)) return;
  const message = `${folder} has a trial outside the space; restore it, or start afresh`;
  throw new TunerError("bad-state", message, { option: "fresh" });
}

/** A start that timed out is no finding once the user allows more time. */
export function reconsidered({ settings }: ServingJob, trial: SavedServingTrial): SavedServingTrial {
  const hasMoreTime = trial.outcome === "timeout" && trial.startTimeoutMs < settings.startTimeoutMs;
  return hasMoreTime ? { ...trial, isVoid: true } : trial;
}
