import { checkBatch } from "../client/check-batch.js";
import type { FileClient } from "../client/client.js";
import { PendingCalls } from "../client/pending-calls.js";
import type { IoInfo } from "../client/types.js";
import { checksum } from "../content/work.js";
import { StorageError } from "../error.js";
import type { IndexFile } from "./index-file.js";
import { PageWriter } from "./page-writer.js";
import { digestOf, NO_SLOT, type Records } from "./records.js";
import type { Slots } from "./slots.js";
import type { GetResult, PageStore, SetResult } from "./types.js";

/** The keyed store. `types.ts` documents its methods, and the README its guarantees and its files. */
export class KeyedStore implements PageStore {
  readonly pageBytes: number;
  readonly capacity: number;
  readonly info: IoInfo;
  readonly #records: Records;
  readonly #writer: PageWriter;
  readonly #calls = new PendingCalls("the store");

  constructor(
    readonly client: FileClient,
    private readonly slots: Slots,
    private readonly index: IndexFile,
    private readonly checksums: boolean,
  ) {
    this.pageBytes = client.pageBytes;
    this.info = client.info;
    this.#records = slots.records;
    this.capacity = this.#records.capacity;
    this.#writer = new PageWriter(client, slots, index, checksums);
  }

  get keyCount(): number {
    return this.#records.count;
  }

  allocatePages(count: number): Promise<Uint8Array[]> {
    return this.client.allocatePages(count);
  }

  batchSet(keys: readonly string[], pages: readonly Uint8Array[]): Promise<SetResult[]> {
    return this.#calls.run(() => this.#writer.set(this.#digestsOfBatch(keys, pages), pages));
  }

  batchGet(keys: readonly string[], pages: readonly Uint8Array[]): Promise<GetResult[]> {
    return this.#calls.run(() =>
      Promise.all(this.#digestsOfBatch(keys, pages).map((digest, i) => this.#get(digest, pages[i]))),
    );
  }

  countLeadingHits(keys: readonly string[]): number {
    this.#calls.checkOpen();
    const firstMiss = checkKeys(keys).findIndex((key) => this.#records.find(digestOf(key)) === NO_SLOT);
    return firstMiss < 0 ? keys.length : firstMiss;
  }

  delete(keys: readonly string[]): Promise<number> {
    return this.#calls.run(async () => {
      const digests = checkKeys(keys).map(digestOf);
      await Promise.all(this.#writer.underWay(digests));
      const dropped: number[] = [];
      for (const digest of digests) {
        const slot = this.#records.find(digest);
        if (slot !== NO_SLOT && this.slots.drop(slot)) dropped.push(slot);
      }
      await this.index.save(dropped);
      return dropped.length;
    });
  }

  clear(): Promise<void> {
    return this.#calls.run(async () => {
      await Promise.all(this.#writer.underWay());
      for (let slot = this.#records.used - 1; slot >= 0; slot--) {
        if (this.slots.drop(slot)) this.index.touch(slot);
      }
      return this.index.saveAll();
    });
  }

  flush(): Promise<void> {
    return this.#calls.run(async () => {
      await this.#calls.settled();
      await this.client.flush();
      await this.index.saveAll();
      await this.index.sync();
    });
  }

  close(): Promise<void> {
    return this.#calls.close(() =>
      this.index
        .saveAll()
        .finally(() => this.client.close())
        .finally(() => this.index.close()),
    );
  }

  async #get(digest: string, page: Uint8Array): Promise<GetResult> {
    const slot = this.#records.find(digest);
    if (slot === NO_SLOT) return { hit: false, latencyMs: 0 };
    const offset = slot * this.pageBytes;
    const expected = this.#records.checksumOf(slot);
    this.#records.touch(slot);
    this.index.touch(slot);
    this.slots.pin(slot);
    try {
      const { latencyMs, error } = await this.client.transfer("read", offset, page);
      if (error) return { hit: false, latencyMs, offset, error };
      if (!this.checksums || (await checksum(page)) === expected) return { hit: true, latencyMs, offset };
      // The drop need not be saved now: after a crash, the next get finds the same damage and drops the key again.
      if (this.slots.drop(slot)) this.index.touch(slot);
      const message = `the page at offset ${offset} of ${this.client.path} fails its checksum`;
      return { hit: false, latencyMs, offset, error: new StorageError("corrupt-page", message) };
    } finally {
      this.slots.unpin(slot);
    }
  }

  #digestsOfBatch(keys: readonly string[], pages: readonly Uint8Array[]): string[] {
    checkBatch("keys", keys, pages);
    const wrongSize = pages.find((page) => page.length !== this.pageBytes);
    if (wrongSize) {
      throw StorageError.invalidOption(
        "pages",
        `must have ${this.pageBytes} bytes each, got ${wrongSize.length}`,
      );
    }
    return checkKeys(keys).map(digestOf);
  }
}

/** Half a surrogate pair has no UTF-8, so two such keys could share a digest. */
function checkKeys(keys: readonly string[]): readonly string[] {
  const isBad = (key: unknown): boolean => typeof key !== "string" || /\p{Surrogate}/u.test(key);
  if (Array.isArray(keys) && keys.findIndex(isBad) < 0) return keys;
  throw StorageError.invalidOption("keys", "must be an array of well-formed strings");
}
