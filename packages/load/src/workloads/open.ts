import { openCustom, readCustomRow } from "./custom.js";
import { Fields } from "./files/fields.js";
import { badFile, type Row } from "./files/row.js";
import { readRows } from "./files/rows.js";
import { openMooncake, traceReader } from "./mooncake.js";
import {
  checkWorkloadOptions,
  type DatasetName,
  type FileSettings,
  readsFile,
  settingsOf,
  type WorkloadOptions,
} from "./options.js";
import { openRandom } from "./random.js";
import { openSharedPrefix } from "./shared-prefix.js";
import { openSharegpt, readSharegptRow } from "./sharegpt.js";
import type { Workload, WorkloadContext } from "./types.js";

/** Checking more would hold up the first request. */
const MAX_CHECKED_CHARS = 2 * 2 ** 20;
const MAX_CHECKED_ROWS = 5000;

export async function openWorkload(options: WorkloadOptions, context: WorkloadContext): Promise<Workload> {
  checkWorkloadOptions(options);
  context.signal?.throwIfAborted();
  const settings = await fileSettings(options, context.signal);
  if (settings?.datasetName === "sharegpt") return openSharegpt(settings, context);
  if (settings?.datasetName === "mooncake") return openMooncake(settings, context);
  if (settings) return openCustom(settings, context);
  const open = options.datasetName === "generated-shared-prefix" ? openSharedPrefix : openRandom;
  return open(settingsOf(options, options.datasetName ?? "random"), context);
}

/** Throws for a bad option, a bad line in a small file, or one at the start of a big file. */
export async function checkDataset(options: WorkloadOptions, signal?: AbortSignal): Promise<void> {
  checkWorkloadOptions(options);
  const settings = await fileSettings(options, signal);
  if (!settings) return;
  const { datasetPath } = settings;
  const isUsable = rowChecker(settings);
  let charsLeft = MAX_CHECKED_CHARS;
  let rowsLeft = MAX_CHECKED_ROWS;
  let hasUsable = false;
  for await (const row of readRows(datasetPath, signal)) {
    if (isUsable(row)) hasUsable = true;
    charsLeft -= row.chars;
    if (charsLeft < 0 || --rowsLeft === 0) return;
  }
  if (!hasUsable) throw badFile(datasetPath, "no conversation has a user's message with a reply");
}

/** Throws for a bad row, and tells whether a good one has anything to send. */
function rowChecker(settings: FileSettings): (row: Row) => boolean {
  if (settings.datasetName === "sharegpt") return (row) => readSharegptRow(row, 1).length > 0;
  if (settings.datasetName === "custom") return (row) => readCustomRow(row, settings).length > 0;
  const read = traceReader(settings.mooncakeBlockSize);
  return (row) => Boolean(read(row));
}

/** Undefined for a workload that reads no file. */
async function fileSettings(
  options: WorkloadOptions,
  signal?: AbortSignal,
): Promise<FileSettings | undefined> {
  const { datasetPath } = options;
  if (!datasetPath || !readsFile(options)) return undefined;
  const rows = readRows(datasetPath, signal);
  try {
    // Read even where the name is given, so that a missing file fails here.
    const first: Row = (await rows.next()).value;
    return { ...settingsOf(options, options.datasetName ?? recognise(first)), datasetPath };
  } finally {
    await rows.return(undefined);
  }
}

function recognise(row: Row): DatasetName {
  const fields = new Fields(row);
  const messages = fields.get("messages");
  if (messages) return /^conversation/i.test(messages.name) ? "sharegpt" : "custom";
  const hasPrompt = (["prompt", "turns", "instruction", "ids"] as const).some((name) => fields.get(name));
  return !hasPrompt && (fields.get("hashIds") || fields.get("inputLength")) ? "mooncake" : "custom";
}
