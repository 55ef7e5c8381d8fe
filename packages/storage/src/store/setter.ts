import type { FileClient } from "../client/client.js";
import { checksum } from "../content/work.js";
import { StorageError } from "../error.js";
import type { IndexFile } from "./index-file.js";
import type { Slots } from "./slots.js";
import type { SetResult } from "./types.js";

interface Write {
  digest: string;
  page: Uint8Array;
  slot: number;
  resolve(result: SetResult): void;
}

const refused = (error: StorageError, latencyMs = 0): SetResult => ({
  ok: false,
  existed: false,
  latencyMs,
  error,
});

/**
 * A slot's old record is erased on disk, then its page is written, and only then its new record. Wherever the
 * process dies, no record points at a page other than its own.
 */
export class Setter {
  readonly #writing = new Map<string, Promise<SetResult>>();

  constructor(
    private readonly client: FileClient,
    private readonly slots: Slots,
    private readonly index: IndexFile,
    private readonly checksums: boolean,
  ) {}

  set(digests: readonly string[], pages: readonly Uint8Array[]): Promise<SetResult[]> {
    const { slots } = this;
    const found = digests.map((digest) => slots.records.find(digest));
    // Held, so that the batch's new keys cannot evict its old ones.
    const held = found.filter((slot) => slot >= 0);
    for (const slot of held) {
      slots.pin(slot);
      slots.records.touch(slot);
      this.index.touch(slot);
    }
    const everUsed = slots.records.used;
    const writes: Write[] = [];
    const results = digests.map((digest, i): SetResult | Promise<SetResult> => {
      const earlier = this.#writing.get(digest);
      if (earlier) return earlier.then((result) => ({ ...result, existed: result.ok, latencyMs: 0 }));
      if (found[i] >= 0) return { ok: true, existed: true, latencyMs: 0 };
      const slot = this.client.stalled ? -1 : slots.reserve();
      if (slot < 0) return refused(this.client.stalled ?? this.#full());
      const result = new Promise<SetResult>((resolve) =>
        writes.push({ digest, page: pages[i], slot, resolve }),
      );
      this.#writing.set(digest, result);
      return result;
    });
    for (const slot of held) slots.unpin(slot);
    return this.#carryOut(writes, everUsed).then(() => Promise.all(results));
  }

  /** The sets under way for these digests, or for any. */
  underWay(digests: readonly string[] = [...this.#writing.keys()]): Promise<SetResult>[] {
    return digests.flatMap((digest) => this.#writing.get(digest) ?? []);
  }

  async #carryOut(writes: Write[], everUsed: number): Promise<void> {
    const { records } = this.slots;
    const unerased = await this.#save(writes.filter(({ slot }) => slot < everUsed));
    const outcomes = await Promise.all(writes.map((write) => this.#writePage(write, unerased)));
    // In request order, so that recency does not depend on which page landed first.
    const landed = writes.filter(({ slot, digest }, i) => {
      if (outcomes[i].result.ok) records.put(slot, digest, outcomes[i].crc);
      else records.release(slot);
      return outcomes[i].result.ok;
    });
    for (const { slot } of landed) this.slots.pin(slot);
    const unsaved = await this.#save(landed);
    for (const { slot } of landed) {
      // Or setting it again would find it, and confirm a key that a restart loses.
      if (unsaved && this.slots.drop(slot)) this.index.touch(slot);
      this.slots.unpin(slot);
    }
    writes.forEach(({ digest, resolve }, i) => {
      this.#writing.delete(digest);
      const { result } = outcomes[i];
      resolve(result.ok && unsaved ? refused(unsaved, result.latencyMs) : result);
    });
  }

  async #writePage(
    { slot, page }: Write,
    unerased?: StorageError,
  ): Promise<{ result: SetResult; crc: number }> {
    if (unerased) return { result: refused(unerased), crc: 0 };
    const writing = this.client.transfer("write", slot * page.length, page);
    const crc = this.checksums ? await checksum(page) : 0;
    const { latencyMs, error } = await writing;
    return { result: error ? refused(error, latencyMs) : { ok: true, existed: false, latencyMs }, crc };
  }

  /** Gives the error, if there is one. */
  #save(writes: Write[]): Promise<StorageError | undefined> {
    return this.index.save(writes.map(({ slot }) => slot)).then(
      () => undefined,
      (error) => error,
    );
  }

  #full(): StorageError {
    const message = `all ${this.slots.records.capacity} slots are being read or written; use smaller batches`;
    return new StorageError("store-full", message, { option: "sizeBytes" });
  }
}
