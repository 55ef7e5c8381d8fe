import type { FileHandle } from "node:fs/promises";
import { constants } from "node:os";
import { Fifo } from "../fifo.js";
import type { Engine } from "./engine.js";

// In Node 20, but not yet in the library that the type checker is given.
const ResizableBuffer = ArrayBuffer as new (bytes: number, options: { maxByteLength: number }) => ArrayBuffer;

/** How many file calls Node can run at once. */
export function threadPoolSize(): number {
  return Math.min(1024, Number.parseInt(process.env.UV_THREADPOOL_SIZE ?? "4", 10) || 1);
}

/** Node's own file calls. `depth` must fit the thread pool, or waiting for a thread would count as latency. */
export function startNodeEngine(file: FileHandle, depth: number): Engine {
  let waiting = new Fifo<() => void>();
  let flying = 0;

  return {
    // V8 maps a resizable buffer straight from the kernel, which aligns it for direct I/O.
    allocate: async (bytes) => new ResizableBuffer(bytes, { maxByteLength: bytes }),
    submit(direction, offset, buffer, done) {
      const run = async (): Promise<void> => {
        flying++;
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
        flying--;
        waiting.shift()?.();
        done(result, latencyMs);
      };
      if (flying < depth) run();
      else waiting.push(run);
    },
    stop() {
      waiting = new Fifo();
    },
    join: async () => undefined,
  };
}
