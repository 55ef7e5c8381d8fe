// The model of a scheduler, and the sizing of a pool with it, for `profile-decode plan`. This entry is internal.
export { estimatedCase, exactMetric } from "./cases.js";
export {
  confirmingCommands,
  type Demand,
  type DemandSettings,
  describeDemand,
  readDemand,
} from "./demand/demand.js";
export { SizingError } from "./error.js";
export { modelWarnings } from "./model.js";
export { PoolSizer, type Precision } from "./pools/sizer.js";
export { isWithin, type Latencies } from "./pools/trial.js";
export type { PoolRole, ReplicaModel } from "./scheduler/model.js";
