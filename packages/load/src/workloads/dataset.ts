// What a run learns of its dataset file apart from the requests: its kind, its fingerprint and its unused rows.
import { basename } from "node:path";
import type { Warning } from "@llmkit/results";
import { LeftOutRows } from "@llmkit/system";
import { readCustomRow } from "./custom.js";
import { fingerprintRows, fingerprintText } from "./files/fingerprint.js";
import { badFile, type Row } from "./files/row.js";
import { readRows } from "./files/rows.js";
import { traceReader } from "./mooncake.js";
import { fileSettings } from "./open.js";
import { checkWorkloadOptions, type FileSettings, type WorkloadOptions } from "./options.js";
import { readSharegptRow } from "./sharegpt.js";

/** Checking more would hold up the first request. */
const MAX_CHECKED_CHARS = 2 * 2 ** 20;
const MAX_CHECKED_ROWS = 5000;

/** One run's view of its dataset file. */
export interface Dataset {
  /** Whether rows hold chat messages, whose roles only a chat route keeps. */
  isChat: boolean;
  /** Goes into the `WorkloadContext` of each of the run's workloads, which add to it. */
  leftOut: LeftOutRows;
  /**
   * Identifies the file's whole content. The first call reads a large file to its end, so call it after a
   * load, not before or during one. Undefined if that reading is interrupted or fails.
   */
  fingerprint(): Promise<string | undefined>;
  /**
   * Counts and names the rows that were left out. Call it once, after the last load.
   * `usedDefaultCount` says that the user gave no count and no duration.
   */
  warnings(usedDefaultCount: boolean): Promise<Warning[]>;
}

/**
 * Throws for a bad option, a bad line in a small file, or one at the start of a big file.
 * Undefined for a workload that reads no file.
 */
export async function checkDataset(
  options: WorkloadOptions,
  signal?: AbortSignal,
): Promise<Dataset | undefined> {
  checkWorkloadOptions(options);
  const settings = await fileSettings(options, signal);
  if (!settings) return undefined;
  const { datasetPath } = settings;
  const leftOut = new LeftOutRows(basename(datasetPath));
  const { rows, kinds, isWhole } = await checkStart(settings, signal);
  if (isWhole && kinds.size === 0) {
    throw badFile(datasetPath, "no conversation has a user's message with a reply");
  }

  let fingerprint: Promise<string | undefined> | undefined;
  if (isWhole) fingerprint = Promise.resolve(fingerprintRows(rows));
  return {
    isChat: kinds.has("messages") && !kinds.has("ids"),
    leftOut,
    fingerprint() {
      // What was measured is worth keeping without a fingerprint.
      fingerprint ??= fingerprintText(datasetPath, signal).catch(() => undefined);
      return fingerprint;
    },
    async warnings() {
      return leftOut.warnings();
    },
  };
}

type PromptKind = "text" | "ids" | "messages";

interface CheckedStart {
  rows: Row[];
  /** The kinds of prompt in the usable rows. */
  kinds: Set<PromptKind>;
  /** Whether these rows are all that the file has. */
  isWhole: boolean;
}

async function checkStart(settings: FileSettings, signal?: AbortSignal): Promise<CheckedStart> {
  const kindOf = rowChecker(settings);
  const rows: Row[] = [];
  const kinds = new Set<PromptKind>();
  let chars = 0;
  for await (const row of readRows(settings.datasetPath, signal)) {
    const kind = kindOf(row);
    if (kind) kinds.add(kind);
    rows.push(row);
    chars += row.chars;
    if (chars > MAX_CHECKED_CHARS || rows.length === MAX_CHECKED_ROWS) return { rows, kinds, isWhole: false };
  }
  return { rows, kinds, isWhole: true };
}

/** Throws for a bad row, and gives the kind of a good one's prompt if it has anything to send. */
function rowChecker(settings: FileSettings): (row: Row) => PromptKind | undefined {
  if (settings.datasetName === "sharegpt") {
    return (row) => (readSharegptRow(row, 1).length > 0 ? "text" : undefined);
  }
  if (settings.datasetName === "custom") {
    return (row) => {
      const [{ prompt }] = readCustomRow(row, settings);
      if ("messages" in prompt) return "messages";
      return "ids" in prompt ? "ids" : "text";
    };
  }
  const read = traceReader(settings.mooncakeBlockSize);
  return (row) => {
    read(row);
    return "text";
  };
}
