export { SimulatorError, type SimulatorErrorCode } from "./error.js";
export type { Fault } from "./faults.js";
export type { SimulatorStats } from "./metrics.js";
export { type SimulatorOptions, simulatorOptions } from "./option-table.js";
export type { RequestRecord } from "./request-log.js";
export { type SpawnedSimulator, spawnSimulator } from "./spawn.js";
export { type Simulator, startSimulator } from "./start.js";
