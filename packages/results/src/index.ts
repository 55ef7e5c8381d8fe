export { type BuildCaseOptions, buildCase, type Measurement } from "./build-case.js";
export { type CreateResultOptions, createResult } from "./create.js";
export { Distribution } from "./distribution.js";
export type {
  Case,
  Environment,
  Metric,
  MetricDefinition,
  Repeat,
  ResultDocument,
  Warning,
} from "./document.js";
export { ResultError, type ResultErrorCode } from "./error.js";
export { formatResult, loadResult, saveResult } from "./files.js";
export { parseResult } from "./validate.js";
