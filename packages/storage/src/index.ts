export type { Saturation, StorageResult, StorageWorkload } from "@llmkit/results";
export { planStorageBenchmark, runStorageBenchmark } from "./benchmark/run.js";
export type {
  PlannedStorageCase,
  StorageBenchmarkOptions,
  StoragePlan,
  StorageProgress,
} from "./benchmark/types.js";
export { openPageClient } from "./client/open.js";
export type {
  IoInfo,
  IoOptions,
  IoWarning,
  PageClient,
  PageClientOptions,
  PageResult,
} from "./client/types.js";
export { type IoEngineName, ioEngineNames } from "./engines/engine.js";
export { StorageError, type StorageErrorCode } from "./error.js";
export { ioOptions, storageOptions } from "./option-table.js";
export { openPageStore } from "./store/open.js";
export type { GetResult, PageStore, PageStoreOptions, SetResult } from "./store/types.js";
