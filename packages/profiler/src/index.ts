export { ProfilerError, type ProfilerErrorCode } from "./error.js";
export type { ProfileOptions, ProfileProgress } from "./options.js";
export type { KvLimit } from "./profile/batch-limits.js";
export { profilePaths } from "./profile/tables.js";
export type { SizingOptions } from "./sizing/options.js";
export type { Pool } from "./sizing/pools.js";
export { type Sizing, type SizingResult, sizeDeployment } from "./sizing/size.js";
export { type ProfilePlan, planProfile } from "./sweep/plan.js";
export { type ProfileResult, runProfile } from "./sweep/run.js";
