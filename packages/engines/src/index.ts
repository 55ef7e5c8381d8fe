export { anyEngineLines, anyEngineLog, anyEngineTokenizeFields, anyOf } from "./any-engine.js";
export type { EngineCacheTiers, TierTokens } from "./cache-tiers.js";
export type { EngineDeployment, ReplicaSpec, SchedulerLimits } from "./deployment.js";
export { engineDeployments, type SizedEngineName, sizedEngineNames } from "./deployment-list.js";
export type { DiskTier, PageFileScheme } from "./disk-tier.js";
export { type DiskTierName, diskTierNames, diskTiers } from "./disk-tier-list.js";
export type {
  Engine,
  EngineInstallation,
  EngineLaunch,
  GetText,
  InstallationCheck,
  JsonObject,
  LaunchableEngine,
  LimitFlags,
  Route,
  ServerFacts,
  ServerLimits,
} from "./engine.js";
export { hasFlag } from "./flags.js";
export {
  type EngineBackend,
  type EngineName,
  engineBackends,
  engineOfBackend,
  engineOfOwner,
  engineRecords,
  engines,
  findEngine,
  findLaunchableEngine,
  type LaunchableEngineName,
  launchableEngineNames,
  launchableEngines,
  recogniseEngine,
} from "./list.js";
export type { EngineLog, LogLineClass } from "./log.js";
export type { EngineLogprobs, TokenChoice } from "./logprobs.js";
export {
  type EngineMetrics,
  readMetricsPage,
  type ServerCounters,
  type ServerGauges,
  type ServerReading,
} from "./metrics.js";
export type { MetricsPage } from "./metrics-page.js";
export { type PrometheusSample, parsePrometheus, parsePrometheusLabels } from "./prometheus.js";
export { pythonPackages, pythonVersions } from "./python-versions.js";
export { readServerSettings } from "./read-settings.js";
export type { LimitKind, ServerSettings } from "./settings.js";
export type { EngineTuning, TunableFlag, TuningContext } from "./tuning.js";
