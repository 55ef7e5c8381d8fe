export { type BuildCaseOptions, buildCase, type Measurement } from "./build-case.js";
export { changeBetween, type MetricChange, runValue } from "./compare/change.js";
export { type ComparedRuns, compareResults } from "./compare/compare.js";
export { decidingMetrics, type MetricRole } from "./compare/deciding.js";
export { countsFailures } from "./compare/failures.js";
export { compareFiles } from "./compare/files.js";
export {
  countsInVerdict,
  type GateOutcome,
  gateOutcome,
  needsMoreRuns,
  regressionLimit,
} from "./compare/gate.js";
export { type CompareOptions, checkCompareOptions } from "./compare/options.js";
export type {
  CaseComparison,
  ComparedSide,
  Comparison,
  Difference,
  Doubt,
  MetricComparison,
  Verdict,
  WorkDifference,
} from "./compare/types.js";
export { workDifferences } from "./compare/work.js";
export type { CaseRun } from "./compare/workloads.js";
export { type CreateResultOptions, createResult, type RankPlacement, stopReason } from "./create.js";
export { rateMetric, ratioMetric, timeMetric, totalMetric, typicalMetric } from "./definitions.js";
export { Distribution } from "./distribution.js";
export type {
  Case,
  Environment,
  FailureGroup,
  Launch,
  Merge,
  Metric,
  MetricDefinition,
  Repeat,
  ResultDocument,
  Sample,
  ServerLimit,
  Severity,
  SlowRank,
  StopReason,
  Warning,
} from "./document.js";
export { ResultError, type ResultErrorCode } from "./error.js";
export type { AbPair, AbResult, AbSummary } from "./extras/ab.js";
export type {
  CaptureFindings,
  CaptureProblem,
  CaptureResult,
  CaptureSummary,
  FactDifference,
  FactValue,
  FileVerdict,
  RecordingSide,
  TimingChange,
} from "./extras/capture.js";
export type {
  DeploymentPlan,
  Deployments,
  DeploymentsResult,
  PlanCost,
  PlannedPool,
} from "./extras/deployments.js";
export type { CheckGroup, CheckStatus, DoctorCheck, DoctorResult } from "./extras/doctor.js";
export type {
  Breakdown,
  Calibration,
  CalibrationVerdict,
  Estimate,
  EstimateResult,
  ReplicaLayout,
} from "./extras/estimate.js";
export type {
  CurvePoint,
  KvCacheResult,
  KvCacheSizing,
  KvDeployment,
  KvTier,
  KvTierName,
  MeasuredDisk,
  TierProblem,
  TierVerdict,
} from "./extras/kv-cache.js";
export type { KvLimit, ProfileLimits, ProfileResult, ProfileSummary } from "./extras/profile.js";
export type { RateSearchParams } from "./extras/serving.js";
export {
  type BestFlagSet,
  type ConfirmedInterval,
  type FlagSet,
  SERVING_TUNING_TOOL,
  type ServingAnswer,
  type ServingConfirmation,
  type ServingFigures,
  type ServingOutcome,
  type ServingTrial,
  type ServingTuning,
  type ServingTuningResult,
  servingOutcomes,
  type VariedValue,
} from "./extras/serving-tuning.js";
export type { DynamoAnswer, PoolLimit, ReplicaPool, Sizing, SizingResult } from "./extras/sizing.js";
export type { Saturation, StorageResult, StorageWorkload } from "./extras/storage.js";
export {
  type Placement,
  type TrialFigures,
  type TrialOutcome,
  type Tuning,
  type TuningAnswer,
  type TuningHardware,
  type TuningResult,
  type TuningTrial,
  trialOutcomes,
} from "./extras/tuning.js";
export { formatResult, loadResult, saveResult } from "./files.js";
export { findResultFiles } from "./find-files.js";
export { loadAnyResult, parseAnyResult } from "./foreign/load.js";
export { maskResult } from "./mask.js";
export { type MergeOptions, mergeResults } from "./merge/merge.js";
export { severityOf } from "./migrate.js";
export { compareOptions, mergeOptions } from "./option-table.js";
export {
  type LatencyMetricName,
  type LatencyStatistic,
  latencyStatistics,
  type RateSearchMetricName,
  rateSearchMetrics,
  type ServingLatency,
  type ServingMetricName,
  type ServingValues,
  serverAccountMetrics,
  servingLatencies,
  servingMetrics,
} from "./serving-metrics.js";
export { parseResult } from "./validate.js";
export { warningsFrom } from "./warnings.js";
