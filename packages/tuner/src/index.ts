export type {
  Placement,
  TrialFigures,
  TrialOutcome,
  TuningAnswer,
  TuningHardware,
  TuningResult,
} from "@llmkit/results";
export { type TunerEngine, tunerEngines } from "./engines/list.js";
export { TunerError, type TunerErrorCode } from "./error.js";
export { tunerOptions } from "./option-table.js";
export type { TunerOptions, TunerProgress } from "./options.js";
export { describePlacement } from "./run/placement.js";
export { planTuning, type TuningPlan } from "./run/plan.js";
export { findTrialFolders } from "./run/state.js";
export { tuneExperts } from "./run/tune.js";
export type { Trial } from "./trial/trial.js";
