import type { IoInfo, IoOptions } from "../client/types.js";
import type { StorageError } from "../error.js";

export interface PageStoreOptions extends IoOptions {
  /** A folder that holds a store, is empty, or can be created. */
  path: string;
  /** Room for pages. A store can grow, and never shrinks. Default: the size it has. */
  sizeBytes?: number;
  pageBytes: number;
  /** What the bytes are, such as `bf16`. Stored, and checked on every open, like `pageBytes` and `geometry`. */
  dtype: string;
  /** Whatever else decides a page's meaning, such as the model, its layers and the tokens in a page. */
  geometry?: Record<string, string | number | boolean>;
  /** Default: on for a new store, else as it was created. */
  checksums?: boolean;
  /** Reserves the blocks now, where the file system and the addon can. */
  preallocate?: boolean;
  /** Aborts the opening. It has no effect on the open store. */
  signal?: AbortSignal;
}

export interface SetResult {
  /** Whether the key is in the store, and will be after a restart. */
  ok: boolean;
  /** The key was there already, and its page was not written again. */
  existed: boolean;
  /** The time of the page's I/O, without the index and the checksum. */
  latencyMs: number;
  error?: StorageError;
}

export interface GetResult {
  /** On a miss, the buffer's content means nothing. */
  hit: boolean;
  latencyMs: number;
  /** Where the page is in the store's `pages` file. */
  offset?: number;
  /** Present when the key was there and its page could not be read, or was corrupt. */
  error?: StorageError;
}

export interface PageStore {
  readonly pageBytes: number;
  /** The most keys it holds. Past that, a new key evicts the least recently used. */
  readonly capacity: number;
  readonly keyCount: number;
  readonly info: IoInfo;
  /** Zeroed pages that I/O uses in place. Any other buffer is copied. */
  allocatePages(count: number): Promise<Uint8Array[]>;
  /** One whole page for each key, and one result for each, in request order. */
  batchSet(keys: readonly string[], pages: readonly Uint8Array[]): Promise<SetResult[]>;
  batchGet(keys: readonly string[], pages: readonly Uint8Array[]): Promise<GetResult[]>;
  /** How many keys are present before the first that is not. It reads no file and refreshes no key. */
  countLeadingHits(keys: readonly string[]): number;
  /** Takes effect after the sets that were called before it, like `clear`. Returns how many keys were present. */
  delete(keys: readonly string[]): Promise<number>;
  clear(): Promise<void>;
  /** Makes the store survive a power cut too. */
  flush(): Promise<void>;
  /** Waits for calls under way and saves the order of use. It can be called again. */
  close(): Promise<void>;
}
