import type { FileClient } from "../client/client.js";
import type { Transfer } from "../client/transfers.js";
import type { Stamp } from "../content/contents.js";
import type { Direction } from "../engines/engine.js";
import { StorageError } from "../error.js";
import type { KeyedStore } from "../store/store.js";
import type { GetResult, SetResult } from "../store/types.js";
import type { Ledger } from "./ledger.js";

/** A file of pages or a keyed store, as the workloads see both. */
export interface Medium {
  client: FileClient;
  ledger: Ledger;
  /** How many of the latest writes can be read back. */
  kept: number;
  start(transfer: Transfer, direction: Direction, stamp: Stamp): void;
  flush(): Promise<void>;
  close(): Promise<void>;
}

export function fileMedium(client: FileClient, ledger: Ledger): Medium {
  return {
    client,
    ledger,
    kept: ledger.pages,
    start: (transfer, direction, { page }) => client.start(transfer, direction, page * client.pageBytes),
    flush: () => client.flush(),
    close: () => client.close(),
  };
}

export function keyOf({ page, generation }: Stamp): string {
  return `page-${page}-${generation}`;
}

export function storeMedium(store: KeyedStore, ledger: Ledger, lanes: number): Medium {
  return {
    client: store.client,
    ledger,
    // Sets end out of order, by up to the number of lanes, and are evicted in that order.
    kept: ledger.pages - 2 * lanes,
    async start(transfer, direction, stamp) {
      const batch = [[keyOf(stamp)], [transfer.buffer]] as const;
      const [result]: Partial<GetResult & SetResult>[] = await (direction === "read"
        ? store.batchGet(...batch)
        : store.batchSet(...batch));
      const moved = result.hit || (result.ok && !result.existed);
      transfer.direction = direction;
      transfer.offset = result.offset ?? 0;
      transfer.bytes = moved ? store.pageBytes : 0;
      transfer.latencyMs = result.latencyMs ?? 0;
      transfer.error = moved
        ? undefined
        : (result.error ??
          new StorageError("io-failed", `the store did not ${direction} the key ${keyOf(stamp)}`));
      transfer.done();
    },
    flush: () => store.flush(),
    close: () => store.close(),
  };
}
