export type {
  Breakdown,
  Calibration,
  DeploymentPlan,
  Deployments,
  DeploymentsResult,
  Estimate,
  EstimateResult,
  KvCacheResult,
  KvCacheSizing,
  KvDeployment,
  KvTier,
  PlannedPool,
} from "@llmkit/results";
export { SizingError, type SizingErrorCode } from "./error.js";
export { type EstimateOptions, estimateServing } from "./estimate/run.js";
export { kvCacheOptions } from "./kv-cache/option-table.js";
export { type KvCacheOptions, type KvCacheProgress, sizeKvCache } from "./kv-cache/run.js";
export { estimateOptions, searchOptions } from "./option-table.js";
export { type SearchOptions, searchDeployments } from "./search/run.js";
