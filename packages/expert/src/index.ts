export {
  type Backend,
  type BackendName,
  type BackendOptions,
  type Expert,
  ExpertError,
  type ExpertErrorCode,
  type ExpertShape,
  type ExpertWeights,
  type Holding,
  type Job,
  type KernelName,
  type Layout,
  type MatrixName,
  type ModelOptions,
  openBackend,
  type Pass,
  type Routing,
  type SeededWeightsOptions,
  seededWeights,
} from "@llmkit/expert-compute";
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
export type { ServerInfo, ServerTiming } from "./rpc/metadata.js";
export type { ClientSecurity, ServerSecurity } from "./rpc/security.js";
export type { ServerStats } from "./server/counters.js";
export type { ExpertLoad, LoadOptions } from "./server/held.js";
export type { ExpertServerOptions } from "./server/options.js";
export type { ExpertServer } from "./server/serve.js";
export { type PlannedServer, planExpertServer, startExpertServer } from "./server/server.js";
