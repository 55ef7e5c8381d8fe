// Picks the workload that the options name, or that a file's first row shows.

import { isAgentTrace } from "@llmkit/traces";
import type { DatasetRow } from "@llmkit/traces/rows";
import { RowFields, readRows } from "@llmkit/traces/rows";
import type { DatasetName } from "../option-table.js";
import { openCustom } from "./custom.js";
import { throwAsLoadError, withLoadErrors } from "./file-errors.js";
import {
  checkWorkloadOptions,
  type FileWorkloadSettings,
  isTrace,
  readsFile,
  settingsOf,
  type WorkloadOptions,
} from "./options.js";
import { openRandom } from "./random.js";
import { openSharedPrefix } from "./shared-prefix.js";
import { openSharegpt } from "./sharegpt.js";
import { openTraceWorkload } from "./trace.js";
import type { Workload, WorkloadContext } from "./types.js";

export async function openWorkload(options: WorkloadOptions, context: WorkloadContext): Promise<Workload> {
  const workload = await openByName(options, context).catch(throwAsLoadError);
  if (!readsFile(options)) return workload;
  return { ...workload, jobs: (nonce, isWanted) => withLoadErrors(workload.jobs(nonce, isWanted)) };
}

async function openByName(options: WorkloadOptions, context: WorkloadContext): Promise<Workload> {
  checkWorkloadOptions(options);
  context.signal?.throwIfAborted();
  const settings = await fileSettings(options, context.signal);
  if (settings) {
    if (settings.datasetName === "sharegpt") return openSharegpt(settings, context);
    if (isTrace(settings.datasetName)) return openTraceWorkload(settings, context);
    return openCustom(settings, context);
  }
  const synthetic = settingsOf(options, options.datasetName ?? "random");
  if (synthetic.datasetName === "generated-shared-prefix") return openSharedPrefix(synthetic, context);
  return openRandom(synthetic, context);
}

/** Undefined for a workload that reads no file. */
export async function fileSettings(
  options: WorkloadOptions,
  signal?: AbortSignal,
): Promise<FileWorkloadSettings | undefined> {
  const { datasetPath } = options;
  if (!datasetPath || !readsFile(options)) return undefined;
  // The file is read even where the name is given, so that a missing file fails here.
  const recognised = await recogniseFile(datasetPath, signal);
  const named = options.datasetName ?? (options.traceFormat && "trace");
  return { ...settingsOf(options, named ?? recognised), datasetPath };
}

async function recogniseFile(path: string, signal?: AbortSignal): Promise<DatasetName> {
  if (await isAgentTrace(path, signal)) return "trace";
  const rows = readRows(path, signal);
  try {
    return recognise((await rows.next()).value);
  } finally {
    await rows.return(undefined);
  }
}

function recognise(row: DatasetRow): DatasetName {
  const fields = new RowFields(row);
  const messages = fields.get("messages");
  if (messages) return /^conversation/i.test(messages.name) ? "sharegpt" : "custom";
  const hasPrompt = (["prompt", "turns", "instruction", "ids"] as const).some((name) => fields.get(name));
  const hasTraceField = fields.get("hashIds") || fields.get("inputLength");
  return hasTraceField && !hasPrompt ? "trace" : "custom";
}
