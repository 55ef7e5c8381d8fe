// What a run learns of its dataset file apart from the requests: its kind, its fingerprint and its unused rows.
import { basename } from "node:path";
import { LeftOutRows, MIB, messageOf } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import type { Trace } from "@llmkit/traces";
import { badFile, type DatasetRow, fingerprintRows, fingerprintText, readRows } from "@llmkit/traces/rows";
import { DEFAULT_NUM_PROMPTS } from "../option-table.js";
import { readCustomRow } from "./custom.js";
import { throwAsLoadError } from "./file-errors.js";
import { fileSettings } from "./open.js";
import { checkWorkloadOptions, type FileWorkloadSettings, isTrace, type WorkloadOptions } from "./options.js";
import { readSharegptRow } from "./sharegpt.js";
import { openTraceFile } from "./trace.js";

/** Checking more would hold up the first request. */
const MAX_CHECKED_CHARS = 2 * MIB;
const MAX_CHECKED_ROWS = 5000;

/** One run's view of its dataset file. */
export interface Dataset {
  /** Whether rows hold chat messages, whose roles only a chat route keeps. */
  isChat: boolean;
  /** Goes into the `WorkloadContext` of each of the run's workloads, which add to it. */
  leftOut: LeftOutRows;
  /** Goes there too, so that a trace is opened once. */
  trace?: Trace;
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
export function checkDataset(options: WorkloadOptions, signal?: AbortSignal): Promise<Dataset | undefined> {
  return inspectDataset(options, signal).catch(throwAsLoadError);
}

async function inspectDataset(options: WorkloadOptions, signal?: AbortSignal): Promise<Dataset | undefined> {
  checkWorkloadOptions(options);
  const settings = await fileSettings(options, signal);
  if (!settings) return undefined;
  const { datasetPath } = settings;
  const leftOut = new LeftOutRows(basename(datasetPath));
  const trace = isTrace(settings.datasetName) ? await openTraceFile(settings, signal) : undefined;
  // Opening an agent's trace has checked all of it.
  const { rows, kinds, isWhole } = trace?.sessions ? UNREAD : await checkStart(settings, leftOut, signal);
  if (isWhole && kinds.size === 0) {
    throw badFile(datasetPath, `no conversation has anything to send (${leftOut.describe()})`);
  }

  let fingerprint: Promise<string | undefined> | undefined;
  if (isWhole) fingerprint = Promise.resolve(fingerprintRows(rows));
  return {
    isChat: kinds.has("messages") && !kinds.has("ids"),
    leftOut,
    trace,
    fingerprint() {
      // What was measured is worth keeping without a fingerprint.
      fingerprint ??= fingerprintText(datasetPath, signal).catch(() => undefined);
      return fingerprint;
    },
    async warnings(usedDefaultCount) {
      // A trace's default count is the whole trace, and the run itself decides when its sessions start.
      if (trace) return trace.warnings().filter(({ code }) => code !== "assumed-session-starts");
      const mayHaveUnsent = !isWhole || rows.length > DEFAULT_NUM_PROMPTS;
      if (usedDefaultCount && mayHaveUnsent) await countUnsent(settings, leftOut, signal);
      return leftOut.warnings();
    },
  };
}

/** Reads the file to its end, to count the rows that the default number of requests did not reach. */
async function countUnsent(
  settings: FileWorkloadSettings,
  leftOut: LeftOutRows,
  signal?: AbortSignal,
): Promise<void> {
  const isShuffled = settings.datasetName === "sharegpt";
  const firstUnsent: DatasetRow[] = [];
  let reason = `a run sends ${DEFAULT_NUM_PROMPTS} unless it is given a number of prompts`;
  let usable = 0;
  try {
    for await (const row of readRows(settings.datasetPath, signal, leftOut)) {
      if (isShuffled) readSharegptRow(row, 1, leftOut);
      if (leftOut.has(row)) continue;
      usable++;
      if (usable === DEFAULT_NUM_PROMPTS + 1 && !isShuffled) firstUnsent.push(row);
    }
  } catch (error) {
    if (signal?.aborted) return;
    reason += `, and later rows could not be counted: ${messageOf(error)}`;
  }
  leftOut.addMany(usable - DEFAULT_NUM_PROMPTS, firstUnsent, reason);
}

type PromptKind = "text" | "ids" | "messages";

interface CheckedStart {
  rows: DatasetRow[];
  /** The kinds of prompt in the usable rows. */
  kinds: Set<PromptKind>;
  /** Whether these rows are all that the file has. */
  isWhole: boolean;
}

const UNREAD: CheckedStart = { rows: [], kinds: new Set(), isWhole: false };

async function checkStart(
  settings: FileWorkloadSettings,
  leftOut: LeftOutRows,
  signal?: AbortSignal,
): Promise<CheckedStart> {
  const kindOf = rowChecker(settings, leftOut);
  const rows: DatasetRow[] = [];
  const kinds = new Set<PromptKind>();
  let chars = 0;
  for await (const row of readRows(settings.datasetPath, signal, leftOut)) {
    const kind = kindOf(row);
    if (kind) kinds.add(kind);
    rows.push(row);
    chars += row.chars;
    if (chars > MAX_CHECKED_CHARS || rows.length === MAX_CHECKED_ROWS) return { rows, kinds, isWhole: false };
  }
  return { rows, kinds, isWhole: true };
}

/** Throws for a bad row, and gives the kind of a good one's prompt if it has anything to send. */
function rowChecker(
  settings: FileWorkloadSettings,
  leftOut: LeftOutRows,
): (row: DatasetRow) => PromptKind | undefined {
  if (settings.datasetName === "sharegpt") {
    return (row) => (readSharegptRow(row, 1, leftOut).pairs.length > 0 ? "text" : undefined);
  }
  if (settings.datasetName === "custom") {
    return (row) => {
      const [{ prompt }] = readCustomRow(row, settings);
      if ("messages" in prompt) return "messages";
      return "ids" in prompt ? "ids" : "text";
    };
  }
  // Opening a trace has checked these rows.
  return () => "text";
}
