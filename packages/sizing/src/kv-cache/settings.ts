// Checks the options, and refuses those that the run would ignore.
import { type CheckedOptions, checkOptions, type OptionsOf, refuseOptions } from "@llmkit/core";
import { SizingError } from "../error.js";
import { kvCacheOptions } from "./option-table.js";

export type KvCacheSettings = CheckedOptions<typeof kvCacheOptions>;

const DISK_OPTIONS = ["disks", "diskCapacityBytes", "driveWritesPerDay"] as const;
const GPU_OPTIONS = [
  "hostMemoryBytes",
  "storageResult",
  "path",
  "hostBytesPerS",
  "numGpus",
  "attentionDpSize",
  "expertParallelSize",
  "engine",
  "stepTokens",
  "weightDtype",
  "replicas",
  "requestRate",
] as const;

export function settingsOf(given: OptionsOf<typeof kvCacheOptions>): KvCacheSettings {
  const settings = checkOptions(kvCacheOptions, given, SizingError);
  if (settings.gpu === undefined) refuseOptions(given, GPU_OPTIONS, "with --gpu", SizingError);
  const hasDisk = settings.storageResult !== undefined || settings.path !== undefined;
  if (!hasDisk && settings.hostMemoryBytes === undefined) {
    refuseOptions(settings, ["hostBytesPerS"], "with --host-memory, --storage-result or --path", SizingError);
  }
  if (settings.storageResult !== undefined) {
    refuseOptions(settings, ["path"], "without --storage-result", SizingError);
  }
  if (!hasDisk) refuseOptions(settings, DISK_OPTIONS, "with --storage-result or --path", SizingError);
  return settings;
}
