// The workers that need no addon. Node cannot drop a file from the page cache, so `drop` does nothing here.
import { constants, type FileHandle, mkdir, open, rename, stat, unlink } from "node:fs/promises";
import { constants as system } from "node:os";
import { dirname } from "node:path";
import { codeOf } from "@llmkit/core";
import { Fifo } from "../../fifo.js";
import type { FileJob, FileWorkers } from "./file-job.js";

// Node 20 has resizable buffers, and the ES2023 types do not.
const ResizableBuffer = ArrayBuffer as new (bytes: number, options: { maxByteLength: number }) => ArrayBuffer;

/** `unflushedPaths` gives the files that a `sync` must flush, since Node cannot flush a whole file system. */
export function startNodeWorkers(depth: number, unflushedPaths: () => Iterable<string>): FileWorkers {
  let waiting = new Fifo<() => void>();
  const running = new Set<Promise<void>>();

  return {
    // V8 maps a resizable buffer straight from the kernel, which aligns it for direct I/O.
    allocate: async (bytes) => new ResizableBuffer(bytes, { maxByteLength: bytes }),
    submit(job, buffer, done) {
      const run = (): void => {
        const startMs = performance.now();
        const work = perform(job, buffer ?? new Uint8Array(), unflushedPaths)
          .catch((error: { errno?: number }) => error.errno ?? -system.errno.EIO)
          .then((result) => {
            const latencyMs = performance.now() - startMs;
            running.delete(work);
            const runNext = waiting.shift();
            runNext?.();
            done(result, latencyMs);
          });
        running.add(work);
      };
      if (running.size < depth) run();
      else waiting.push(run);
    },
    stop() {
      waiting = new Fifo();
    },
    async join() {
      await Promise.all(running);
    },
  };
}

async function perform(
  job: FileJob,
  buffer: Uint8Array,
  unflushedPaths: () => Iterable<string>,
): Promise<number> {
  switch (job.action) {
    case "load":
      return load(job, buffer);
    case "store":
      return store(job, buffer);
    case "drop":
      return 0;
    case "writeBack":
      await flushFile(job.path);
      return 0;
    case "sync":
      for (const path of [...unflushedPaths()]) await flushFile(path);
      return 0;
  }
}

async function load({ path, isDirect, checksExistence }: FileJob, buffer: Uint8Array): Promise<number> {
  if (checksExistence) await stat(path);
  const file = await open(path, constants.O_RDONLY | (isDirect ? constants.O_DIRECT : 0));
  return moveAndClose(file, buffer, async (rest) => (await file.read(rest, 0, rest.length)).bytesRead);
}

async function store(job: FileJob, buffer: Uint8Array): Promise<number> {
  const { path, temporaryPath, evictedPath } = job;
  if (job.checksExistence && (await stat(path).catch(() => undefined))) return -system.errno.EEXIST;
  if (evictedPath) await unlink(evictedPath);

  const writtenPath = temporaryPath ?? path;
  const flags =
    constants.O_WRONLY | constants.O_CREAT | constants.O_EXCL | (job.isDirect ? constants.O_DIRECT : 0);
  const file = await open(writtenPath, flags).catch(async (error) => {
    if (codeOf(error) !== "ENOENT") throw error;
    await mkdir(dirname(writtenPath), { recursive: true });
    return open(writtenPath, flags);
  });
  const written = await moveAndClose(file, buffer, async (rest) => (await file.write(rest)).bytesWritten);
  if (temporaryPath && written === buffer.length) await rename(temporaryPath, path);
  return written;
}

async function moveAndClose(
  file: FileHandle,
  buffer: Uint8Array,
  move: (rest: Uint8Array) => Promise<number>,
): Promise<number> {
  let total = 0;
  try {
    while (total < buffer.length) {
      const moved = await move(buffer.subarray(total));
      if (moved === 0) break;
      total += moved;
    }
  } finally {
    await file.close();
  }
  return total;
}

/** A file that was evicted meanwhile has nothing left to flush. */
async function flushFile(path: string): Promise<void> {
  const file = await open(path).catch((error) => {
    if (codeOf(error) !== "ENOENT") throw error;
  });
  await file?.sync().finally(() => file.close());
}
