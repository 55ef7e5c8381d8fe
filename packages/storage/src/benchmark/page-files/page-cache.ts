// A real tier is far larger than memory, so the kernel has written a page out, and forgotten it, before the page is
// read or evicted. A scratch folder fits in memory, so this file does that on the kernel's behalf, on other threads.
import { MIB } from "@llmkit/core";
import { withDeadline } from "../../deadline.js";
import type { StorageError } from "../../error.js";
import { describeErrno, toStorageError } from "../../system-errors.js";
import type { FileJob, FileWorkers } from "./file-job.js";
import type { JobQueue } from "./job-queue.js";

/** A flush has all the writing still to do, so its deadline allows for a disk this slow. */
const SLOWEST_FLUSH_BYTES_PER_MS = (5 * MIB) / 1000;

interface PageCacheSettings {
  folder: string;
  pageBytes: number;
  timeoutMs: number;
  /** Writes each stored file out at once, for a workload that may soon read it. */
  writesBackEagerly: boolean;
}

/** Tracks which files of a folder are in the page cache, and moves them out of it. */
export class PageCache {
  /** Stored, and not known to be on the disk. */
  readonly unflushed = new Set<string>();
  /** Stored or loaded, and not dropped since. */
  readonly #cached = new Set<string>();
  #flushing?: Promise<void>;
  /** The first failure of a job that nothing waits for. The next flush reports it. */
  #error?: StorageError;

  constructor(
    private readonly queue: JobQueue,
    private readonly flusher: FileWorkers,
    private readonly settings: PageCacheSettings,
  ) {}

  onStored(path: string, evictedPath?: string): void {
    if (evictedPath) this.#cached.delete(evictedPath);
    this.unflushed.add(path);
    this.#cached.add(path);
    if (this.settings.writesBackEagerly) this.#release({ action: "writeBack", path });
  }

  onLoaded(path: string): void {
    this.#cached.add(path);
    this.#release({ action: "drop", path });
  }

  /** Removing a file cancels its pending writes, and the write rate would count bytes that the disk never saw. */
  async flushBeforeEvicting(path: string): Promise<void> {
    while (this.unflushed.has(path)) await (this.#flushing ?? this.flush());
  }

  async flush(): Promise<void> {
    while (this.#flushing) await this.#flushing;
    this.#flushing = this.#syncFolder().finally(() => {
      this.#flushing = undefined;
    });
    await this.#flushing;
    if (this.#error) throw this.#error;
  }

  /** Drops every file that may be cached. They must have been flushed. */
  async dropAll(): Promise<void> {
    await Promise.all([...this.#cached].map((path) => this.#release({ action: "drop", path })));
    if (this.#error) throw this.#error;
  }

  async #syncFolder(): Promise<void> {
    const { folder, pageBytes, timeoutMs } = this.settings;
    const paths = [...this.unflushed];
    const syncing = new Promise<number>((resolve) => {
      this.flusher.submit({ action: "sync", path: folder }, undefined, resolve);
    });
    const allowedMs = timeoutMs + Math.round((paths.length * pageBytes) / SLOWEST_FLUSH_BYTES_PER_MS);
    const result = await withDeadline(`flush ${folder}`, allowedMs, syncing);
    if (result < 0) throw toStorageError(`flush ${folder}`, result);
    for (const path of paths) this.unflushed.delete(path);
  }

  #release(job: FileJob): Promise<void> {
    return new Promise((resolve) => {
      this.queue.submit(job, undefined, (_bytes, _latencyMs, error) => {
        if (!error && job.action === "writeBack") this.unflushed.delete(job.path);
        if (!this.unflushed.has(job.path)) this.#cached.delete(job.path);
        if (error && !wasEvicted(error)) this.#error ??= error;
        resolve();
      });
    });
  }
}

function wasEvicted({ cause }: StorageError): boolean {
  return typeof cause === "number" && describeErrno(cause).name === "ENOENT";
}
