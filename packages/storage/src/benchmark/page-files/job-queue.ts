import { TICKS_PER_DEADLINE, timeoutError } from "../../deadline.js";
import { StorageError } from "../../error.js";
import { describeErrno, toStorageError } from "../../system-errors.js";
import type { FileJob, FileWorkers } from "./file-job.js";

export type OnJobDone = (bytes: number, latencyMs: number, error?: StorageError) => void;

interface PendingJob {
  job: FileJob;
  done: OnJobDone;
}

const verbs: Record<FileJob["action"], string> = {
  load: "read",
  store: "write",
  drop: "drop the cache of",
  writeBack: "flush",
  sync: "flush",
};

/**
 * Gives jobs to workers, names their failures, and fails all of them when the oldest has had no answer for
 * `timeoutMs`. One timer watches the oldest, since a timer for each would cost as much as a small page's I/O.
 */
export class JobQueue {
  /** The timeout's error. It stays for good, since I/O that cannot be cancelled may still land. */
  stalled?: StorageError;
  // A set keeps its order, which is that in which the workers start jobs. So its first job is never just waiting.
  readonly #pending = new Set<PendingJob>();
  readonly #timer: NodeJS.Timeout;
  #watched?: PendingJob;
  #ticks = 0;

  constructor(
    readonly workers: FileWorkers,
    private readonly timeoutMs: number,
  ) {
    this.#timer = setInterval(() => this.#tick(), timeoutMs / TICKS_PER_DEADLINE).unref();
  }

  submit(job: FileJob, buffer: Uint8Array | undefined, done: OnJobDone): void {
    if (this.stalled) {
      done(0, 0, this.stalled);
      return;
    }
    const pending = { job, done };
    this.#pending.add(pending);
    this.workers.submit(job, buffer, (result, latencyMs) => {
      if (!this.#pending.delete(pending)) return;
      const expectedBytes = buffer?.length ?? 0;
      if (result === expectedBytes) done(result, latencyMs);
      else done(0, latencyMs, errorOf(job, result, expectedBytes));
    });
  }

  /** Drops the jobs that wait, and waits for the others, unless the mount has hung. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.workers.stop();
    if (!this.stalled) await this.workers.join();
  }

  #tick(): void {
    this.workers.nudge?.();
    const [oldest] = this.#pending;
    this.#ticks = oldest && oldest === this.#watched ? this.#ticks + 1 : 0;
    this.#watched = oldest;
    if (this.#ticks < TICKS_PER_DEADLINE) return;
    this.stalled = timeoutError(actionOf(oldest.job), this.timeoutMs);
    this.workers.stop();
    const failed = [...this.#pending];
    this.#pending.clear();
    for (const { done } of failed) done(0, 0, this.stalled);
  }
}

function actionOf({ action, path }: FileJob): string {
  return `${verbs[action]} ${path}`;
}

function errorOf(job: FileJob, result: number, expectedBytes: number): StorageError {
  if (result >= 0) {
    const direction = job.action === "load" ? "read" : "write";
    const message = `cannot ${actionOf(job)}: short ${direction} of ${result} of ${expectedBytes} bytes`;
    return new StorageError(`short-${direction}`, message);
  }
  // The benchmark chose these names, so a file that is missing is no mistake of the user's.
  if (describeErrno(result).name === "ENOENT") {
    const message = `cannot ${actionOf(job)}: a page's file is gone; the mount lost it, or another program removed it`;
    return new StorageError("io-failed", message, { cause: result });
  }
  return toStorageError(actionOf(job), result);
}
