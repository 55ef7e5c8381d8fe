export { openBackend } from "./backends/open.js";
export type {
  Backend,
  BackendName,
  BackendOptions,
  Expert,
  Job,
  KernelName,
  Pass,
  Routing,
} from "./backends/types.js";
export type { BenchmarkProgress, ExpertBenchmarkOptions, LayerOptions } from "./benchmark/options.js";
export { type PlannedCase, planExpertBenchmark } from "./benchmark/plan.js";
export { runExpertBenchmark } from "./benchmark/run.js";
export { expertServerResult } from "./benchmark/server-result.js";
export {
  type CallOptions,
  createExpertClient,
  type ExpertClient,
  type ExpertClientOptions,
  type ForwardOptions,
  type ForwardResult,
} from "./client/client.js";
export type { ConnectionOptions } from "./client/connection.js";
export type { Protocol } from "./client/split.js";
export { ExpertError, type ExpertErrorCode, type ExpertErrorOptions } from "./error.js";
export type { Layout, ModelOptions } from "./model/layout.js";
export type { Holding } from "./model/source.js";
export type { ServerInfo, ServerTiming } from "./rpc/metadata.js";
export type { ClientSecurity, ServerSecurity } from "./rpc/security.js";
export type { ServerStats } from "./server/counters.js";
export type { ExpertLoad, LoadOptions } from "./server/held.js";
export type { ExpertServerOptions } from "./server/options.js";
export type { ExpertServer } from "./server/serve.js";
export { type PlannedServer, planExpertServer, startExpertServer } from "./server/server.js";
export {
  type ExpertShape,
  type ExpertWeights,
  type MatrixName,
  type SeededWeightsOptions,
  seededWeights,
} from "./weights.js";
