import type { FileClient } from "../client/client.js";
import type { Stamp } from "../content/contents.js";
import { Contents } from "../content/contents.js";
import { StorageError } from "../error.js";
import type { KeyedStore } from "../store/store.js";
import { shuffle } from "./shuffle.js";

/** What a file holds. Writes are numbered from 0, and a write's number decides its place and its content. */
export class Ledger {
  /** The number of the next write. */
  written = 0;
  readonly contents = new Contents();
  readonly place: (index: number) => number;

  constructor(
    readonly pages: number,
    seed: number,
  ) {
    this.place = shuffle(pages, seed);
  }
}

export interface Outcome {
  bytes: number;
  latencyMs: number;
  error?: StorageError;
  /** Where it differs from the stamp's page times the page size. */
  offset?: number;
}

/** A file of pages or a keyed store, as the workloads see both. */
export interface Medium {
  client: FileClient;
  ledger: Ledger;
  /** How many of the latest writes can be read back. */
  kept: number;
  stampOf(write: number): Stamp;
  write(stamp: Stamp, buffer: Uint8Array): Promise<Outcome>;
  read(stamp: Stamp, buffer: Uint8Array): Promise<Outcome>;
  flush(): Promise<void>;
  close(): Promise<void>;
}

export function fileMedium(client: FileClient, ledger: Ledger): Medium {
  const { pages } = ledger;
  return {
    client,
    ledger,
    kept: pages,
    stampOf: (write) => ({ page: ledger.place(write % pages), generation: Math.floor(write / pages) + 1 }),
    write: ({ page }, buffer) => client.transfer("write", page * client.pageBytes, buffer),
    read: ({ page }, buffer) => client.transfer("read", page * client.pageBytes, buffer),
    flush: () => client.flush(),
    close: () => client.close(),
  };
}

export function keyOf({ page, generation }: Stamp): string {
  return `page-${page}-${generation}`;
}

export function storeMedium(store: KeyedStore, ledger: Ledger, lanes: number): Medium {
  const { pageBytes } = store;
  return {
    ...fileMedium(store.client, ledger),
    // Sets end out of order, by up to the number of lanes, and are evicted in that order.
    kept: ledger.pages - 2 * lanes,
    async write(stamp, buffer) {
      const [{ ok, latencyMs, error }] = await store.batchSet([keyOf(stamp)], [buffer]);
      return { bytes: ok ? pageBytes : 0, latencyMs, error };
    },
    async read(stamp, buffer) {
      const [{ hit, latencyMs, error, offset }] = await store.batchGet([keyOf(stamp)], [buffer]);
      if (hit || error) return { bytes: hit ? pageBytes : 0, latencyMs, error, offset };
      return {
        bytes: 0,
        latencyMs,
        error: new StorageError("io-failed", `the store lost the key ${keyOf(stamp)}`),
      };
    },
    flush: () => store.flush(),
    close: () => store.close(),
  };
}
