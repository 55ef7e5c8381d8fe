export type {
  Placement,
  ServingTrial,
  ServingTuning,
  ServingTuningResult,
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
export { servingTunerOptions } from "./serving/option-table.js";
export type { ServingTunerOptions, ServingTunerProgress } from "./serving/options.js";
export { planServingTuning, type ServingTuningPlan } from "./serving/plan.js";
export { describeFlags, describeValue } from "./serving/space/command.js";
export { tuneServing } from "./serving/tune.js";
export type { Trial } from "./trial/trial.js";
