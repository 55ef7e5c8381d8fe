import type { FileHandle } from "node:fs/promises";
import { MIB } from "@llmkit/core";
import { withDeadline } from "../deadline.js";
import type { StorageError } from "../error.js";
import { RECORD_BYTES, type Records } from "./records.js";

/** The size of a memory page. The kernel copies one whole or not at all, even if the process is killed. */
const BLOCK_BYTES = 4096;
const BLOCKS_PER_WRITE = 256;
const WRITES_AT_ONCE = 4;
const BYTES_PER_READ = 16 * MIB;

/** Neighbouring blocks that go in one write. */
interface BlockRun {
  first: number;
  count: number;
}

/**
 * Mirrors the records to a file. A record holds a key only while its page is whole, so any block may be written
 * at any moment. Rounds of writes never overlap, or an older copy of a block could land last.
 */
export class IndexFile {
  /** The blocks that the next round writes. */
  readonly #dueBlocks = new Set<number>();
  /** Holds 1 for each block that differs from the file. */
  readonly #dirtyBlocks: Uint8Array;
  #lastRound: Promise<unknown> = Promise.resolve();
  #nextRound?: Promise<void>;
  #stalled?: StorageError;

  constructor(
    private readonly file: FileHandle,
    private readonly records: Records,
    private readonly limits: { path: string; timeoutMs: number },
  ) {
    this.#dirtyBlocks = new Uint8Array(Math.ceil(records.image.byteLength / BLOCK_BYTES));
  }

  /** Reads the records of the first `slots` slots, and forgets any beyond. */
  async load(slots: number, signal?: AbortSignal): Promise<void> {
    const { size } = await this.#call("read", this.file.stat());
    const length = Math.min(Math.floor(size / RECORD_BYTES), slots) * RECORD_BYTES;
    if (size > length) await this.#call("write", this.file.truncate(length));
    let at = 0;
    while (at < length) {
      signal?.throwIfAborted();
      const part = new Uint8Array(this.records.image, at, Math.min(BYTES_PER_READ, length - at));
      const { bytesRead } = await this.#call("read", this.file.read(part, 0, part.length, at));
      if (bytesRead === 0) break;
      at += bytesRead;
    }
    this.records.rebuild(Math.floor(at / RECORD_BYTES));
  }

  /** Notes a change to a slot's record that can wait for `saveAll`. */
  touch(slot: number): void {
    this.#dirtyBlocks[blockOf(slot)] = 1;
  }

  /** Resolves once the kernel has these slots' records, as they are now or later. Callers share rounds. */
  save(slots: readonly number[]): Promise<void> {
    if (slots.length === 0) return Promise.resolve();
    for (const slot of slots) this.#dueBlocks.add(blockOf(slot));
    return this.#joinRound();
  }

  saveAll(): Promise<void> {
    for (let block = 0; block < this.#dirtyBlocks.length; block++) {
      if (this.#dirtyBlocks[block]) this.#dueBlocks.add(block);
    }
    return this.#joinRound();
  }

  sync(): Promise<void> {
    return this.#call("flush", this.file.sync());
  }

  async close(): Promise<void> {
    const closing = this.file.close();
    // On a hung mount the close would hang too, and the timeout is already reported.
    if (this.#stalled) closing.catch(() => undefined);
    else await this.#call("close", closing);
  }

  #joinRound(): Promise<void> {
    if (!this.#nextRound) {
      this.#nextRound = this.#lastRound.then(() => this.#writeDue());
      this.#lastRound = this.#nextRound.catch(() => undefined);
    }
    return this.#nextRound;
  }

  async #writeDue(): Promise<void> {
    this.#nextRound = undefined;
    const runs: BlockRun[] = [];
    for (const block of [...this.#dueBlocks].sort((a, b) => a - b)) {
      const last = runs.at(-1);
      if (last && last.first + last.count === block && last.count < BLOCKS_PER_WRITE) last.count++;
      else runs.push({ first: block, count: 1 });
      this.#dirtyBlocks[block] = 1;
    }
    this.#dueBlocks.clear();
    // The writers share one iterator, so each run is written once.
    const pending = runs.values();
    const writers = Array.from({ length: Math.min(WRITES_AT_ONCE, runs.length) }, async () => {
      for (const { first, count } of pending) await this.#write(first, count);
    });
    // Every write must end before a failure is thrown, or the next round could overlap this one.
    await Promise.allSettled(writers);
    await Promise.all(writers);
  }

  async #write(first: number, count: number): Promise<void> {
    if (this.#stalled) throw this.#stalled;
    const start = first * BLOCK_BYTES;
    const end = Math.min(start + count * BLOCK_BYTES, this.records.used * RECORD_BYTES);
    // The write takes a copy, since the records go on changing while another thread writes.
    const copy = Buffer.from(new Uint8Array(this.records.image, start, end - start));
    this.#dirtyBlocks.fill(0, first, first + count);
    try {
      let at = 0;
      while (at < copy.length) {
        const { bytesWritten } = await this.#call(
          "write",
          this.file.write(copy, at, copy.length - at, start + at),
        );
        at += bytesWritten;
      }
    } catch (error) {
      this.#dirtyBlocks.fill(1, first, first + count);
      if ((error as StorageError).code === "timeout") this.#stalled = error as StorageError;
      throw error;
    }
  }

  #call<Value>(verb: string, work: Promise<Value>): Promise<Value> {
    return withDeadline(`${verb} ${this.limits.path}`, this.limits.timeoutMs, work);
  }
}

function blockOf(slot: number): number {
  return Math.floor((slot * RECORD_BYTES) / BLOCK_BYTES);
}
