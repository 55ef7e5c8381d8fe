export { type BuildCaseOptions, buildCase, type Measurement } from "./build-case.js";
export { compareResults } from "./compare/compare.js";
export { countsFailures } from "./compare/failures.js";
export { compareFiles } from "./compare/files.js";
export { type CompareOptions, checkCompareOptions } from "./compare/options.js";
export type {
  CaseComparison,
  ComparedSide,
  Comparison,
  Difference,
  MetricComparison,
  Verdict,
} from "./compare/types.js";
export { type CreateResultOptions, createResult, stopReason } from "./create.js";
export { rateMetric, ratioMetric, timeMetric, totalMetric, typicalMetric } from "./definitions.js";
export { Distribution } from "./distribution.js";
export type {
  Case,
  Environment,
  Launch,
  Merge,
  Metric,
  MetricDefinition,
  Repeat,
  ResultDocument,
  Sample,
  Warning,
} from "./document.js";
export { ResultError, type ResultErrorCode } from "./error.js";
export { formatResult, loadResult, saveResult } from "./files.js";
export { findResultFiles } from "./find-files.js";
export { loadAnyResult, parseAnyResult } from "./foreign/load.js";
export { type MergeOptions, mergeResults } from "./merge/merge.js";
export { parseResult } from "./validate.js";
export { warningsFrom } from "./warnings.js";
