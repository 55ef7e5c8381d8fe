export type { BackendName, ServingBenchmarkOptions, ServingProgress } from "./benchmark/options.js";
export { planServingBenchmark, type ServingCase } from "./benchmark/plan.js";
export { runServingBenchmark } from "./benchmark/run.js";
export {
  type Client,
  type ClientOptions,
  type ClientReply,
  type ClientRequest,
  openClient,
} from "./client.js";
export { LoadError, type LoadErrorCode, type LoadErrorOptions } from "./error.js";
export type { RequestRecord } from "./metrics/record.js";
export type { ServerDescription } from "./server/describe.js";
export type { TargetOptions } from "./server/target.js";
export { formatSglangTable, type SglangOptions, toSglangRow } from "./sglang-format.js";
export type { Failure, FailureCause } from "./wire/failure.js";
export type { WorkloadOptions } from "./workloads/index.js";
