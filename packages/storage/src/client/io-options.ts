import { type CheckedOptions, checkOptions, checkValue } from "@llmkit/core";
import { DEFAULT_ENTRIES } from "../defaults.js";
import { HF3FS, HF3FS_TIMEOUT_MS } from "../engines/usrbio.js";
import { StorageError } from "../error.js";
import { entryCount, jobCount, MAX_DEPTH } from "../limits.js";
import { ioOptions } from "../option-table.js";
import type { PathTarget } from "./target.js";
import type { IoOptions } from "./types.js";

/** A client's or a store's `IoOptions`, checked and with the defaults filled in. */
export interface IoSettings extends CheckedOptions<typeof ioOptions> {
  entries: number;
  numjobs: number;
}

export function checkIoOptions(options: IoOptions): IoSettings {
  const entries = checkValue("entries", entryCount, options.entries ?? DEFAULT_ENTRIES, StorageError);
  const numjobs = checkValue("numjobs", jobCount, options.numjobs ?? 1, StorageError);
  checkDepth(entries, numjobs);
  return { ...checkOptions(ioOptions, options, StorageError), entries, numjobs };
}

/** The deadline of a call on this target: the one that the user chose, or else the default for its file system. */
export function timeoutFor({ mount }: Pick<PathTarget, "mount">, chosenMs: number | undefined): number {
  return chosenMs ?? (mount?.type === HF3FS ? HF3FS_TIMEOUT_MS : ioOptions.timeoutMs.default);
}

export function checkDepth(entries: number, numjobs: number): void {
  if (entries * numjobs <= MAX_DEPTH) return;
  const maxEntries = Math.floor(MAX_DEPTH / numjobs);
  throw StorageError.invalidOption("entries", `must be at most ${maxEntries} with ${numjobs} jobs`);
}
