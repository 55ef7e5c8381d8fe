// The backend of `--layout files`.
import { BufferPool } from "../../client/buffer-pool.js";
import type { PathTarget } from "../../client/target.js";
import type { Transfer } from "../../client/transfers.js";
import type { PageVersion } from "../../content/contents.js";
import { withDeadline } from "../../deadline.js";
import type { StorageError } from "../../error.js";
import type { PageBackend } from "../backend.js";
import type { StorageSettings } from "../settings.js";
import type { WriteSequence } from "../write-sequence.js";
import { connectFolder } from "./connect.js";
import type { FileJob } from "./file-job.js";
import { JobQueue } from "./job-queue.js";
import { PageCache } from "./page-cache.js";
import type { PageFolder } from "./page-folder.js";

export interface FolderBackendOptions {
  folder: PageFolder;
  writes: WriteSequence;
  target: PathTarget;
  settings: StorageSettings;
  pageBytes: number;
  depth: number;
  /** The workload reads while it writes, so a page must not stay in the page cache after it is written. */
  mixesDirections: boolean;
}

export async function openFolderBackend(options: FolderBackendOptions): Promise<PageBackend> {
  const { folder, writes, pageBytes } = options;
  const { timeoutMs } = options.settings;
  const { pageWorkers, cacheWorkers, flushWorker, info } = await connectFolder({
    ...options,
    folder: folder.path,
    unflushedPaths: () => cache.unflushed,
  });
  const pageQueue = new JobQueue(pageWorkers, timeoutMs);
  const cacheQueue = new JobQueue(cacheWorkers, timeoutMs);
  const cache: PageCache = new PageCache(cacheQueue, flushWorker, {
    folder: folder.path,
    pageBytes,
    timeoutMs,
    writesBackEagerly: options.mixesDirections,
  });
  const buffers = new BufferPool(pageWorkers, { ...info, pageBytes, timeoutMs });
  const isDirect = info.bypassesPageCache;
  const { checksExistence, preallocatesFromBytes = Infinity } = folder.scheme;
  const preallocates = pageBytes >= preallocatesFromBytes;

  const run = (transfer: Transfer, job: FileJob): void => {
    pageQueue.submit(job, transfer.buffer, (bytes, latencyMs, error) => {
      if (!isDirect && !error) {
        if (job.action === "store") cache.onStored(job.path, job.evictedPath);
        else cache.onLoaded(job.path);
      }
      finish(transfer, bytes, latencyMs, error);
    });
  };
  const store = (transfer: Transfer, version: PageVersion): void => {
    const { path, temporaryPath, evictedPath } = folder.pathsToStore(version);
    const job: FileJob = {
      action: "store",
      path,
      isDirect,
      checksExistence,
      preallocates,
      temporaryPath,
      evictedPath,
    };
    if (evictedPath === undefined || !cache.unflushed.has(evictedPath)) {
      run(transfer, job);
      return;
    }
    cache.flushBeforeEvicting(evictedPath).then(
      () => run(transfer, job),
      (error) => finish(transfer, 0, 0, error),
    );
  };
  const flush = async (): Promise<void> => {
    if (pageQueue.stalled) throw pageQueue.stalled;
    await cache.flush();
  };

  return {
    client: {
      path: folder.path,
      pageBytes,
      info,
      allocatePages: (count) => buffers.allocate(count),
      flush,
      dropCache: () => cache.dropAll(),
    },
    writes,
    readableWrites: writes.pageCount,
    start(transfer, direction, version) {
      transfer.direction = direction;
      if (direction === "write") store(transfer, version);
      else run(transfer, { action: "load", path: folder.pathOf(version), isDirect, checksExistence });
    },
    locate: (version) => `in ${folder.pathOf(version)}`,
    flush,
    async close() {
      flushWorker.stop();
      await withDeadline(
        `close ${folder.path}`,
        timeoutMs,
        Promise.all([pageQueue.close(), cacheQueue.close()]),
      );
    },
  };
}

function finish(transfer: Transfer, bytes: number, latencyMs: number, error?: StorageError): void {
  transfer.bytes = bytes;
  transfer.latencyMs = latencyMs;
  transfer.error = error;
  transfer.done();
}
