export type { BackendName } from "./backends.js";
export type { ServingBenchmarkHooks, ServingBenchmarkOptions, ServingProgress } from "./benchmark/options.js";
export { checkServingBenchmark, planServingBenchmark, type ServingCase } from "./benchmark/plan.js";
export { runServingBenchmark } from "./benchmark/run.js";
export {
  type Client,
  type ClientOptions,
  type ClientReply,
  type ClientRequest,
  openClient,
} from "./client.js";
export { LoadError, type LoadErrorCode } from "./error.js";
export { holdsAnswer, knownQuestions, NO_THINKING } from "./known-answers.js";
export type { RequestRecord } from "./metrics/record.js";
export { type DatasetName, datasetNames, servingOptions, targetOptions } from "./option-table.js";
export type { ServerDescription } from "./server/describe.js";
export type { TargetOptions } from "./server/target.js";
export { type SglangOptions, type SglangRow, toSglangRow } from "./sglang-format/row.js";
export { formatSglangTable } from "./sglang-format/table.js";
export type { Failure, FailureCause } from "./wire/failure.js";
