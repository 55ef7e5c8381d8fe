export {
  type Backend,
  type BackendName,
  type BackendOptions,
  type Expert,
  ExpertError,
  type ExpertErrorCode,
  type ExpertJob,
  type ExpertShape,
  type ExpertWeights,
  type Holding,
  type KernelName,
  type Layout,
  type MatrixName,
  openBackend,
  type Pass,
  type Routing,
  type SeededWeightsOptions,
  seededWeights,
  type WeightFormat,
} from "@llmkit/expert-compute";
export { type PlannedCase, planExpertBenchmark } from "./benchmark/plan.js";
export { runExpertBenchmark } from "./benchmark/run.js";
export { expertServerResult } from "./benchmark/server-result.js";
export type { BenchmarkHooks, BenchmarkProgress, ExpertBenchmarkOptions } from "./benchmark/settings.js";
export type { LoadPoint } from "./benchmark/sweep.js";
export {
  type CallOptions,
  createExpertClient,
  type ExpertClient,
  type ExpertClientOptions,
  type ForwardOptions,
  type ForwardResult,
} from "./client/client.js";
export { benchmarkOptions, clientOptions, type Protocol, protocols, serverOptions } from "./option-table.js";
export type { ServerInfo, ServerTiming } from "./rpc/metadata.js";
export type { ServerStats } from "./server/counters.js";
export type { ExpertLoad, LoadOptions } from "./server/held-experts.js";
export type { ExpertServer } from "./server/serve.js";
export { type PlannedServer, planExpertServer, startExpertServer } from "./server/server.js";
export type { ExpertServerOptions } from "./server/settings.js";
