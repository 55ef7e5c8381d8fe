export { TunerError, type TunerErrorCode } from "./error.js";
export type { ServerOptions, TunerEngine, TunerOptions, TunerProgress } from "./options.js";
export type { TuningAnswer, TuningResult } from "./report/result.js";
export type { Hardware } from "./run/hardware.js";
export { type Placement, planTuning, type TuningPlan } from "./run/plan.js";
export { findTrialFolders } from "./run/state.js";
export { tuneExperts } from "./run/tune.js";
export type { Figures, Trial, TrialOutcome } from "./trial/types.js";
