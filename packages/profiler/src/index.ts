export type {
  DynamoAnswer,
  KvLimit,
  ProfileLimits,
  ProfileResult,
  ProfileSummary,
  ReplicaPool,
  Sizing,
  SizingResult,
} from "@llmkit/results";
export { ProfilerError, type ProfilerErrorCode } from "./error.js";
export { profileOptions, sizingOptions } from "./option-table.js";
export type { ProfileOptions, ProfileProgress, SizingOptions, SweepEstimate } from "./options.js";
export { profilePaths } from "./profile/tables.js";
export { sizeDeployment } from "./sizing/size.js";
export type { SweepPoint } from "./sweep/grid.js";
export { type PlannedPoint, type ProfilePlan, planProfile } from "./sweep/plan.js";
export { runProfile } from "./sweep/run.js";
