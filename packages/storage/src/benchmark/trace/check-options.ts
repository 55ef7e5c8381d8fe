import { type CheckedOptions, refuseOptions } from "@llmkit/core";
import type { Ranked } from "@llmkit/ranks";
import { StorageError } from "../../error.js";
import type { storageOptions } from "../../option-table.js";
import type { StorageBenchmarkOptions } from "../types.js";

const TRACE_ONLY = [
  "trace",
  "traceFormat",
  "traceTimeUnit",
  "traceBlockSize",
  "capacityBytes",
  "speedUp",
  "maxLoadMs",
  "loadPercentile",
] as const;

export function checkTraceOptions(
  given: Ranked<StorageBenchmarkOptions>,
  { workload, trace, model }: CheckedOptions<typeof storageOptions>,
): void {
  if (!workload.includes("trace")) {
    refuseOptions(given, TRACE_ONLY, "to the trace workload", StorageError);
    return;
  }
  if (workload.length > 1)
    throw StorageError.invalidOption("workload", "cannot list trace with other workloads");
  if (trace === undefined) throw StorageError.invalidOption("trace", "is required by the trace workload");
  if (model === undefined) {
    throw StorageError.invalidOption("model", "is required with a trace, to turn its tokens into pages");
  }
  if (given.ranks) {
    throw StorageError.invalidOption("trace", "is replayed by one process, so it cannot have several ranks");
  }
  refuseOptions(given, ["warmup", "promptTokens"], "to workloads other than trace", StorageError);
}
