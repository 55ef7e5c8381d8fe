export type {
  PlannedStorageCase,
  Saturation,
  StorageBenchmarkOptions,
  StoragePlan,
  StorageProgress,
  StorageResult,
  Workload,
} from "./benchmark/options.js";
export { planStorageBenchmark, runStorageBenchmark } from "./benchmark/run.js";
export { openPageClient } from "./client/open.js";
export type { IoInfo, IoOptions, PageClient, PageClientOptions, PageResult } from "./client/types.js";
export type { EngineName } from "./engines/engine.js";
export { StorageError, type StorageErrorCode } from "./error.js";
export { openPageStore } from "./store/open.js";
export type { GetResult, PageStore, PageStoreOptions, SetResult } from "./store/types.js";
