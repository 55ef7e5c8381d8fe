import type { FileHandle } from "node:fs/promises";
import { constants } from "node:os";
import { Fifo } from "../fifo.js";
import type { IoEngine } from "./engine.js";

/** libuv's limit on its thread pool. */
export const MAX_THREAD_POOL_SIZE = 1024;

// Node 20 has resizable buffers, and the ES2023 types do not.
const ResizableBuffer = ArrayBuffer as new (bytes: number, options: { maxByteLength: number }) => ArrayBuffer;

/** How many file calls Node can run at once. */
export function threadPoolSize(): number {
  return Math.min(MAX_THREAD_POOL_SIZE, Number.parseInt(process.env.UV_THREADPOOL_SIZE ?? "4", 10) || 1);
}

/** The engine that needs no addon. `depth` must fit the thread pool, or waiting for a thread would count as latency. */
export function startNodeEngine(file: FileHandle, depth: number): IoEngine {
  let waiting = new Fifo<() => void>();
  let inFlight = 0;

  return {
    // V8 maps a resizable buffer straight from the kernel, which aligns it for direct I/O.
    allocate: async (bytes) => new ResizableBuffer(bytes, { maxByteLength: bytes }),
    submit(direction, offset, buffer, done) {
      const run = async (): Promise<void> => {
        inFlight++;
        const startedAt = performance.now();
        let result: number;
        try {
          result =
            direction === "read"
              ? (await file.read(buffer, 0, buffer.length, offset)).bytesRead
              : (await file.write(buffer, 0, buffer.length, offset)).bytesWritten;
        } catch (error) {
          result = (error as { errno?: number }).errno ?? -constants.errno.EIO;
        }
        const latencyMs = performance.now() - startedAt;
        inFlight--;
        const runNext = waiting.shift();
        runNext?.();
        done(result, latencyMs);
      };
      if (inFlight < depth) run();
      else waiting.push(run);
    },
    stop() {
      waiting = new Fifo();
    },
    join: async () => undefined,
  };
}
