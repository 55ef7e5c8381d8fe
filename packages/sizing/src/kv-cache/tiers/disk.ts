// Gets the disk's speed: from a saved result, or by measuring a folder now.
import { stat, statfs } from "node:fs/promises";
import { basename } from "node:path";
import { LlmkitError, messageOf } from "@llmkit/core";
import { loadAnyResult, type MeasuredDisk, type ResultDocument, type Warning } from "@llmkit/results";
import { SizingError } from "../../error.js";
import type { KvCacheSettings } from "../settings.js";
import { diskSpeedIn } from "./disk-speed.js";

/** Long enough to get past a drive's first burst, and short enough to wait for. */
const MEASURED_PHASE_MS = 5000;
/** Direct I/O takes whole sectors. */
const SECTOR_BYTES = 4096;
/** Linux's numbers for tmpfs and ramfs. Measuring one would fill gigabytes of memory, only to be refused. */
const MEMORY_FILE_SYSTEMS = [0x01021994, 0x858458f6];

export interface Disk {
  measured: MeasuredDisk;
  /** Of one disk, where it is known. */
  capacityBytes?: number;
  warnings: Warning[];
}

export interface MeasureOptions {
  signal?: AbortSignal;
  onProgress(phase: string, share: number): void;
}

/**
 * Checks the result or the path at once, and gives a function for the part that takes time. Gives undefined where
 * there is no disk tier. `pageBytes` is the size of the pages that an engine would store.
 */
export async function findDisk(
  { storageResult, path, diskCapacityBytes }: KvCacheSettings,
  pageBytes: number,
): Promise<((options: MeasureOptions) => Promise<Disk>) | undefined> {
  if (storageResult !== undefined) {
    const saved = await loadDisk(storageResult, pageBytes);
    return async () => ({ ...saved, capacityBytes: diskCapacityBytes });
  }
  if (path === undefined) return undefined;
  const fileSystemBytes = await fileSystemSize(path);
  return async (options) => ({
    ...(await measureDisk(path, pageBytes, options)),
    capacityBytes: diskCapacityBytes ?? fileSystemBytes,
  });
}

async function loadDisk(file: string, pageBytes: number): Promise<Disk> {
  const document = await loadAnyResult(file).catch((cause) => {
    throw new SizingError("bad-storage", messageOf(cause), { option: "storageResult", cause });
  });
  return diskSpeedIn(document, { origin: basename(file), option: "storageResult", pageBytes });
}

/** Gives undefined for a file system that states no size, as some FUSE ones do. */
async function fileSystemSize(folder: string): Promise<number | undefined> {
  const stats = await stat(folder).catch(() => undefined);
  if (!stats?.isDirectory()) {
    throw new SizingError("bad-storage", `${folder} is not a folder`, { option: "path" });
  }
  const { blocks, bsize, type } = await statfs(folder);
  if (MEMORY_FILE_SYSTEMS.includes(type)) {
    const message = `${folder} keeps its files in memory; give its size as --host-memory, or name a folder on a disk`;
    throw new SizingError("bad-storage", message, { option: "path" });
  }
  return blocks * bsize || undefined;
}

async function measureDisk(path: string, pageBytes: number, options: MeasureOptions): Promise<Disk> {
  const document = await runBenchmark(path, pageBytes, options).catch((cause) => {
    if (!(cause instanceof LlmkitError)) throw cause;
    const code = cause.kind === "usage" ? "bad-storage" : "storage-failed";
    throw new SizingError(code, `cannot measure the disk: ${cause.message}`, { option: "path", cause });
  });
  options.signal?.throwIfAborted();
  if (document.error) {
    throw new SizingError("storage-failed", `cannot measure the disk: ${document.error.message}`);
  }
  return diskSpeedIn(document, { origin: path, option: "path", pageBytes });
}

async function runBenchmark(
  path: string,
  pageBytes: number,
  { signal, onProgress }: MeasureOptions,
): Promise<ResultDocument> {
  // The package is loaded only here, because it loads a native addon.
  const { runStorageBenchmark } = await import("@llmkit/storage");
  return runStorageBenchmark({
    path,
    // Most engines keep a file for each page, which costs more than a slot of one large file.
    layout: "files",
    workload: "sustained",
    pageBytes: Math.ceil(pageBytes / SECTOR_BYTES) * SECTOR_BYTES,
    durationMs: MEASURED_PHASE_MS,
    signal,
    onProgress: ({ phase, share }) => onProgress(phase, share),
  });
}
