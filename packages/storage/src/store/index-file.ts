import type { FileHandle } from "node:fs/promises";
import { attempt } from "../deadline.js";
import type { StorageError } from "../error.js";
import { MIB } from "../limits.js";
import { RECORD_BYTES, type Records } from "./records.js";

// A memory page: the kernel copies one whole or not at all, even if the process is killed.
const BLOCK_BYTES = 4096;
const BLOCKS_PER_WRITE = 256;
const WRITES_AT_ONCE = 4;

/**
 * Mirrors the records to a file. A record holds a key only while its page is whole, so any block may be written
 * at any moment. Rounds of writes never overlap, or an older copy of a block could land last.
 */
export class IndexFile {
  readonly #due = new Set<number>();
  readonly #touched: Uint8Array;
  #running: Promise<unknown> = Promise.resolve();
  #nextRound?: Promise<void>;
  #stalled?: StorageError;

  constructor(
    private readonly file: FileHandle,
    private readonly records: Records,
    private readonly limits: { path: string; timeoutMs: number },
  ) {
    this.#touched = new Uint8Array(Math.ceil(records.image.byteLength / BLOCK_BYTES));
  }

  /** Reads the records of the first `slots` slots, and forgets any beyond. */
  async load(slots: number, signal?: AbortSignal): Promise<void> {
    const { size } = await this.#attempt("read", this.file.stat());
    const length = Math.min(Math.floor(size / RECORD_BYTES), slots) * RECORD_BYTES;
    if (size > length) await this.#attempt("write", this.file.truncate(length));
    let at = 0;
    for (let read = 1; at < length && read > 0; at += read) {
      signal?.throwIfAborted();
      const part = new Uint8Array(this.records.image, at, Math.min(16 * MIB, length - at));
      read = (await this.#attempt("read", this.file.read(part, 0, part.length, at))).bytesRead;
    }
    this.records.rebuild(Math.floor(at / RECORD_BYTES));
  }

  /** For a change that can wait for `saveAll`. */
  touch(slot: number): void {
    this.#touched[blockOf(slot)] = 1;
  }

  /** Resolves once the kernel has these slots' records, as they are now or later. Callers share rounds. */
  save(slots: readonly number[]): Promise<void> {
    if (slots.length === 0) return Promise.resolve();
    for (const slot of slots) this.#due.add(blockOf(slot));
    return this.#joinRound();
  }

  saveAll(): Promise<void> {
    this.#touched.forEach((touched, block) => void (touched && this.#due.add(block)));
    return this.#joinRound();
  }

  sync(): Promise<void> {
    return this.#attempt("flush", this.file.sync());
  }

  close(): Promise<void> {
    const closing = this.file.close();
    return this.#stalled
      ? Promise.resolve(void closing.catch(() => undefined))
      : this.#attempt("close", closing);
  }

  #joinRound(): Promise<void> {
    if (!this.#nextRound) {
      this.#nextRound = this.#running.then(() => this.#writeDue());
      this.#running = this.#nextRound.catch(() => undefined);
    }
    return this.#nextRound;
  }

  async #writeDue(): Promise<void> {
    this.#nextRound = undefined;
    const runs: { first: number; count: number }[] = [];
    for (const block of [...this.#due].sort((a, b) => a - b)) {
      const last = runs.at(-1);
      if (last && last.first + last.count === block && last.count < BLOCKS_PER_WRITE) last.count++;
      else runs.push({ first: block, count: 1 });
      this.#touched[block] = 1;
    }
    this.#due.clear();
    const pending = runs.values();
    const lanes = Array.from({ length: Math.min(WRITES_AT_ONCE, runs.length) }, async () => {
      for (const { first, count } of pending) await this.#write(first, count);
    });
    await Promise.allSettled(lanes);
    await Promise.all(lanes);
  }

  async #write(first: number, count: number): Promise<void> {
    if (this.#stalled) throw this.#stalled;
    const start = first * BLOCK_BYTES;
    const end = Math.min(start + count * BLOCK_BYTES, this.records.used * RECORD_BYTES);
    // A copy, since the records go on changing while another thread writes.
    const copy = Buffer.from(new Uint8Array(this.records.image, start, end - start));
    this.#touched.fill(0, first, first + count);
    try {
      for (let at = 0; at < copy.length; ) {
        at += (await this.#attempt("write", this.file.write(copy, at, copy.length - at, start + at)))
          .bytesWritten;
      }
    } catch (error) {
      this.#touched.fill(1, first, first + count);
      if ((error as StorageError).code === "timeout") this.#stalled = error as StorageError;
      throw error;
    }
  }

  #attempt<Value>(verb: string, work: Promise<Value>): Promise<Value> {
    return attempt(`${verb} ${this.limits.path}`, this.limits.timeoutMs, work);
  }
}

function blockOf(slot: number): number {
  return Math.floor((slot * RECORD_BYTES) / BLOCK_BYTES);
}
