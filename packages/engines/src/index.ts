export { anyEngineLines, anyEngineLog, anyEngineTokenizeFields, anyOf } from "./any-engine.js";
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
} from "./list.js";
export type { EngineLog, LogLineClass } from "./log.js";
export type { EngineMetrics } from "./metrics.js";
export { type PrometheusSample, parsePrometheus, parsePrometheusLabels } from "./prometheus.js";
export { pythonPackages, pythonVersions } from "./python-versions.js";
