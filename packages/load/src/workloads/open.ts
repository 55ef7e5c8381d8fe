import {
  checkWorkloadOptions,
  invalidOption,
  readsFile,
  settingsOf,
  type WorkloadOptions,
} from "./options.js";
import { openRandom } from "./random.js";
import { openSharedPrefix } from "./shared-prefix.js";
import type { Workload, WorkloadContext } from "./types.js";

export async function checkDataset(options: WorkloadOptions, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  checkWorkloadOptions(options);
  if (readsFile(options)) throw invalidOption("datasetPath", "is not supported");
}

export async function openWorkload(options: WorkloadOptions, context: WorkloadContext): Promise<Workload> {
  await checkDataset(options, context.signal);
  const settings = settingsOf(options, options.datasetName ?? "random");
  return (settings.datasetName === "generated-shared-prefix" ? openSharedPrefix : openRandom)(
    settings,
    context,
  );
}
