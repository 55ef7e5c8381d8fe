export { openBackend } from "./backends/open.js";
export type {
  Backend,
  BackendName,
  BackendOptions,
  Expert,
  Job,
  KernelName,
  Pass,
} from "./backends/types.js";
export type { BenchmarkProgress, ExpertBenchmarkOptions } from "./benchmark/options.js";
export { type PlannedCase, planExpertBenchmark } from "./benchmark/plan.js";
export { runExpertBenchmark } from "./benchmark/run.js";
export { expertServerResult } from "./benchmark/server-result.js";
export {
  createExpertClient,
  type ExpertClient,
  type ExpertClientOptions,
  type ForwardOptions,
  type ForwardResult,
} from "./client/client.js";
export { ExpertError, type ExpertErrorCode, type ExpertErrorOptions } from "./error.js";
export type { ServerInfo, ServerTiming } from "./rpc/metadata.js";
export type { ServerStats } from "./server/counters.js";
export { type ExpertServer, type ExpertServerOptions, startExpertServer } from "./server/server.js";
export {
  type ExpertShape,
  type ExpertWeights,
  type MatrixName,
  type SeededWeightsOptions,
  seededWeights,
} from "./weights.js";
