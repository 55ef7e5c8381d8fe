import type { FileClient } from "../client/client.js";
import type { Transfer } from "../client/transfers.js";
import type { PageVersion } from "../content/contents.js";
import type { Direction } from "../engines/engine.js";
import { StorageError } from "../error.js";
import type { KeyedStore } from "../store/store.js";
import type { GetResult, SetResult } from "../store/types.js";
import { keyOf, type WriteSequence } from "./write-sequence.js";

/** What a workload reads and writes: large files, a file for each page or a keyed store, behind one interface. */
export interface PageBackend {
  client: Pick<FileClient, "path" | "pageBytes" | "info" | "allocatePages" | "flush" | "dropCache">;
  writes: WriteSequence;
  /** How many of the latest writes can be read back. */
  readableWrites: number;
  /** Starts one page's I/O, and calls the transfer's `done` when it ends. */
  start(transfer: Transfer, direction: Direction, version: PageVersion): void;
  /** Says where a page is kept, such as "in /mnt/a.bin". It is absent where the transfer's offset says it all. */
  locate?(version: PageVersion): string;
  flush(): Promise<void>;
  close(): Promise<void>;
}

export function fileBackend(client: FileClient, writes: WriteSequence): PageBackend {
  return {
    client,
    writes,
    readableWrites: writes.pageCount,
    start: (transfer, direction, { page }) => client.start(transfer, direction, page * client.pageBytes),
    flush: () => client.flush(),
    close: () => client.close(),
  };
}

export function storeBackend(store: KeyedStore, writes: WriteSequence, bufferCount: number): PageBackend {
  return {
    client: store.client,
    writes,
    // Sets end out of order, by up to the number of buffers, and their keys are evicted in that order.
    readableWrites: writes.pageCount - 2 * bufferCount,
    async start(transfer, direction, version) {
      const keys = [keyOf(version)];
      const pages = [transfer.buffer];
      const call = direction === "read" ? store.batchGet(keys, pages) : store.batchSet(keys, pages);
      const [result]: Partial<GetResult & SetResult>[] = await call;
      transfer.direction = direction;
      transfer.offset = result.offset ?? 0;
      transfer.latencyMs = result.latencyMs ?? 0;
      // A miss moves no page, and neither does a set of a key that is already there.
      if (result.hit || (result.ok && !result.existed)) {
        transfer.bytes = store.pageBytes;
        transfer.error = undefined;
      } else {
        transfer.bytes = 0;
        transfer.error =
          result.error ?? new StorageError("io-failed", `the store did not ${direction} the key ${keys[0]}`);
      }
      transfer.done();
    },
    flush: () => store.flush(),
    close: () => store.close(),
  };
}
