import { Calls, checkPaired } from "../client/calls.js";
import type { FileClient } from "../client/client.js";
import type { IoInfo } from "../client/types.js";
import { checksum } from "../content/work.js";
import { StorageError } from "../error.js";
import { badOption } from "../limits.js";
import type { IndexFile } from "./index-file.js";
import { digestOf, type Records } from "./records.js";
import { Setter } from "./setter.js";
import type { Slots } from "./slots.js";
import type { GetResult, PageStore, SetResult } from "./types.js";

export class KeyedStore implements PageStore {
  readonly pageBytes: number;
  readonly capacity: number;
  readonly info: IoInfo;
  readonly #records: Records;
  readonly #setter: Setter;
  readonly #calls = new Calls("the store");

  constructor(
    readonly client: FileClient,
    private readonly slots: Slots,
    private readonly index: IndexFile,
    private readonly checksums: boolean,
  ) {
    ({ pageBytes: this.pageBytes, info: this.info } = client);
    this.#records = slots.records;
    this.capacity = this.#records.capacity;
    this.#setter = new Setter(client, slots, index, checksums);
  }

  get keyCount(): number {
    return this.#records.count;
  }

  allocatePages(count: number): Promise<Uint8Array[]> {
    return this.client.allocatePages(count);
  }

  batchSet(keys: readonly string[], pages: readonly Uint8Array[]): Promise<SetResult[]> {
    return this.#calls.run(() => this.#setter.set(this.#checked(keys, pages), pages));
  }

  batchGet(keys: readonly string[], pages: readonly Uint8Array[]): Promise<GetResult[]> {
    return this.#calls.run(() =>
      Promise.all(this.#checked(keys, pages).map((digest, i) => this.#get(digest, pages[i]))),
    );
  }

  countLeadingHits(keys: readonly string[]): number {
    this.#calls.checkOpen();
    const firstMiss = checkKeys(keys).findIndex((key) => this.#records.find(digestOf(key)) < 0);
    return firstMiss < 0 ? keys.length : firstMiss;
  }

  delete(keys: readonly string[]): Promise<number> {
    return this.#calls.run(async () => {
      const digests = checkKeys(keys).map(digestOf);
      await Promise.all(this.#setter.underWay(digests));
      const found = digests.map((digest) => this.#records.find(digest));
      const dropped = found.filter((slot) => slot >= 0 && this.slots.drop(slot));
      await this.index.save(dropped);
      return dropped.length;
    });
  }

  clear(): Promise<void> {
    return this.#calls.run(async () => {
      await Promise.all(this.#setter.underWay());
      for (let slot = this.#records.used - 1; slot >= 0; slot--)
        if (this.slots.drop(slot)) this.index.touch(slot);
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
    if (slot < 0) return { hit: false, latencyMs: 0 };
    const [offset, expected] = [slot * this.pageBytes, this.#records.checksumOf(slot)];
    this.#records.touch(slot);
    this.index.touch(slot);
    this.slots.pin(slot);
    try {
      const { latencyMs, error } = await this.client.transfer("read", offset, page);
      if (error) return { hit: false, latencyMs, offset, error };
      if (!this.checksums || (await checksum(page)) === expected) return { hit: true, latencyMs, offset };
      // If this is not saved, the next get finds the same and drops it again.
      if (this.slots.drop(slot)) this.index.touch(slot);
      const message = `the page at offset ${offset} of ${this.client.path} fails its checksum`;
      return { hit: false, latencyMs, offset, error: new StorageError("corrupt-page", message) };
    } finally {
      this.slots.unpin(slot);
    }
  }

  #checked(keys: readonly string[], pages: readonly Uint8Array[]): string[] {
    checkPaired("keys", keys, pages);
    const odd = pages.find((page) => page.length !== this.pageBytes);
    if (odd) throw badOption("pages", `must have ${this.pageBytes} bytes each, got ${odd.length}`);
    return checkKeys(keys).map(digestOf);
  }
}

/** Half a surrogate pair has no UTF-8, so two such keys could share a digest. */
function checkKeys(keys: readonly string[]): readonly string[] {
  const isBad = (key: unknown): boolean => typeof key !== "string" || /\p{Surrogate}/u.test(key);
  if (Array.isArray(keys) && keys.findIndex(isBad) < 0) return keys;
  throw badOption("keys", "must be an array of well-formed strings");
}
