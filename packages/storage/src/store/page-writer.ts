import type { FileClient } from "../client/client.js";
import { checksum } from "../content/work.js";
import { StorageError } from "../error.js";
import type { IndexFile } from "./index-file.js";
import { NO_SLOT } from "./records.js";
import type { Slots } from "./slots.js";
import type { SetResult } from "./types.js";

interface PendingWrite {
  digest: string;
  page: Uint8Array;
  slot: number;
  resolve(result: SetResult): void;
}

interface WriteOutcome {
  result: SetResult;
  crc: number;
}

function refused(error: StorageError, latencyMs = 0): SetResult {
  return { ok: false, existed: false, latencyMs, error };
}

/**
 * Carries out sets in an order that survives a crash: a slot's old record is erased on disk, then its page is
 * written, and only then its new record. Wherever the process dies, no record points at another key's page.
 */
export class PageWriter {
  /** The sets under way, by digest. A second set of the same key waits for the first. */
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
    // The keys that are present are pinned, so that the batch's new keys cannot evict them.
    const present = found.filter((slot) => slot !== NO_SLOT);
    for (const slot of present) {
      slots.pin(slot);
      slots.records.touch(slot);
      this.index.touch(slot);
    }
    const firstUnusedSlot = slots.records.used;
    const writes: PendingWrite[] = [];
    const results = digests.map((digest, i): SetResult | Promise<SetResult> => {
      const earlier = this.#writing.get(digest);
      if (earlier) return earlier.then((result) => ({ ...result, existed: result.ok, latencyMs: 0 }));
      if (found[i] !== NO_SLOT) return { ok: true, existed: true, latencyMs: 0 };
      const slot = this.client.stalled ? NO_SLOT : slots.reserve();
      if (slot === NO_SLOT) return refused(this.client.stalled ?? this.#fullError());
      const result = new Promise<SetResult>((resolve) =>
        writes.push({ digest, page: pages[i], slot, resolve }),
      );
      this.#writing.set(digest, result);
      return result;
    });
    for (const slot of present) slots.unpin(slot);
    return this.#writeBatch(writes, firstUnusedSlot).then(() => Promise.all(results));
  }

  /** The sets under way for these digests, or for any. */
  underWay(digests: readonly string[] = [...this.#writing.keys()]): Promise<SetResult>[] {
    return digests.flatMap((digest) => this.#writing.get(digest) ?? []);
  }

  async #writeBatch(writes: PendingWrite[], firstUnusedSlot: number): Promise<void> {
    const { records } = this.slots;
    const reused = writes.filter(({ slot }) => slot < firstUnusedSlot);
    const eraseError = await this.#saveRecords(reused);
    const outcomes = await Promise.all(writes.map((write) => this.#writePage(write, eraseError)));

    // The records are put in request order, so that recency does not depend on which page was written first.
    const written: PendingWrite[] = [];
    for (const [i, write] of writes.entries()) {
      if (outcomes[i].result.ok) {
        records.put(write.slot, write.digest, outcomes[i].crc);
        this.slots.pin(write.slot);
        written.push(write);
      } else {
        records.release(write.slot);
      }
    }
    const saveError = await this.#saveRecords(written);
    for (const { slot } of written) {
      // A key whose record was not saved is dropped. Otherwise a later set would confirm a key that a restart loses.
      if (saveError && this.slots.drop(slot)) this.index.touch(slot);
      this.slots.unpin(slot);
    }

    for (const [i, { digest, resolve }] of writes.entries()) {
      this.#writing.delete(digest);
      const { result } = outcomes[i];
      resolve(result.ok && saveError ? refused(saveError, result.latencyMs) : result);
    }
  }

  async #writePage({ slot, page }: PendingWrite, eraseError?: StorageError): Promise<WriteOutcome> {
    if (eraseError) return { result: refused(eraseError), crc: 0 };
    // The checksum is computed while the device writes.
    const writing = this.client.transfer("write", slot * page.length, page);
    const crc = this.checksums ? await checksum(page) : 0;
    const { latencyMs, error } = await writing;
    const result = error ? refused(error, latencyMs) : { ok: true, existed: false, latencyMs };
    return { result, crc };
  }

  /** Saves these slots' records to the index file, and gives the error if that fails. */
  #saveRecords(writes: PendingWrite[]): Promise<StorageError | undefined> {
    return this.index.save(writes.map(({ slot }) => slot)).then(
      () => undefined,
      (error) => error,
    );
  }

  #fullError(): StorageError {
    const message = `all ${this.slots.records.capacity} slots are being read or written; use smaller batches`;
    return new StorageError("store-full", message, { option: "sizeBytes" });
  }
}
