import { checkValue, integer, MIB } from "@llmkit/core";
import { withDeadline } from "../deadline.js";
import { findAddon } from "../engines/addon.js";
import type { Direction } from "../engines/engine.js";
import { StorageError, type StorageErrorCode } from "../error.js";
import { toStorageError } from "../system-errors.js";
import { BufferPool } from "./buffer-pool.js";
import { checkBatch } from "./check-batch.js";
import type { FileConnection } from "./connect.js";
import { PendingCalls } from "./pending-calls.js";
import { Transfer, Transfers } from "./transfers.js";
import type { IoInfo, PageClient, PageResult } from "./types.js";

/** A flush through the page cache has all the writing still to do, so its deadline allows for a disk this slow. */
const SLOWEST_FLUSH_BYTES_PER_MS = (5 * MIB) / 1000;
const pageCount = integer({ min: 0, max: 2 ** 24 });

interface ClientSettings {
  path: string;
  sizeBytes: number;
  pageBytes: number;
  timeoutMs: number;
  readOnly?: boolean;
}

function failed(error: StorageError): PageResult {
  return { ok: false, bytes: 0, latencyMs: 0, error };
}

/** The page client, with the further methods that the store and the benchmark use. */
export class FileClient implements PageClient {
  readonly path: string;
  readonly sizeBytes: number;
  readonly pageBytes: number;
  readonly info: IoInfo;
  readonly #connection: FileConnection;
  readonly #settings: ClientSettings;
  readonly #transfers: Transfers;
  readonly #buffers: BufferPool;
  readonly #calls: PendingCalls;
  /** The bytes written to the page cache since the last flush. */
  #unflushedBytes = 0;

  constructor(connection: FileConnection, settings: ClientSettings) {
    this.path = settings.path;
    this.sizeBytes = settings.sizeBytes;
    this.pageBytes = settings.pageBytes;
    this.info = connection.info;
    this.#connection = connection;
    this.#settings = settings;
    this.#transfers = new Transfers(connection.engine, { ...settings, ...this.info });
    this.#buffers = new BufferPool(connection.engine, { ...settings, ...this.info });
    this.#calls = new PendingCalls(`the client of ${this.path}`);
  }

  get fd(): number {
    return this.#connection.file.fd;
  }

  /** The timeout error, once a request has had one. The client does no more I/O after that. */
  get stalled(): StorageError | undefined {
    return this.#transfers.stalled;
  }

  allocatePages(count: number): Promise<Uint8Array[]> {
    return this.#calls.run(() => this.#buffers.allocate(checkValue("count", pageCount, count, StorageError)));
  }

  batchRead(offsets: readonly number[], buffers: readonly Uint8Array[]): Promise<PageResult[]> {
    return this.#batch("read", offsets, buffers);
  }

  batchWrite(offsets: readonly number[], buffers: readonly Uint8Array[]): Promise<PageResult[]> {
    return this.#batch("write", offsets, buffers);
  }

  /** Moves one page, and never rejects. The caller must let the transfer end before `flush` or `close`. */
  transfer(direction: Direction, offset: number, buffer: Uint8Array): Promise<PageResult> {
    const problem = this.stalled ?? this.#checkRequest(direction, offset, buffer.length);
    if (problem) return Promise.resolve(failed(problem));
    if (buffer.length === 0) return Promise.resolve({ ok: true, bytes: 0, latencyMs: 0 });
    if (this.#buffers.isUsableInPlace(buffer)) return this.#transferInPlace(direction, offset, buffer);
    return this.#transferByCopy(direction, offset, buffer);
  }

  /** The fast path of `transfer`, with no checks and no promise. The buffer must come from `allocatePages`. */
  start(transfer: Transfer, direction: Direction, offset: number): void {
    if (direction === "write" && !this.info.bypassesPageCache) this.#unflushedBytes += transfer.buffer.length;
    this.#transfers.start(transfer, direction, offset);
  }

  flush(): Promise<void> {
    return this.#calls.run(async () => {
      await this.#calls.settled();
      if (this.stalled) throw this.stalled;
      const dirtyBytes = Math.min(this.#unflushedBytes, this.sizeBytes);
      const timeoutMs = this.#settings.timeoutMs + Math.round(dirtyBytes / SLOWEST_FLUSH_BYTES_PER_MS);
      this.#unflushedBytes = 0;
      await withDeadline(`flush ${this.path}`, timeoutMs, this.#connection.file.sync());
    });
  }

  /** Asks the kernel to forget the file's flushed pages. Without the addon, this does nothing. */
  async dropCache(): Promise<void> {
    const dropping = findAddon().addon?.dropCache(this.fd);
    if (dropping) await withDeadline(`drop the cache of ${this.path}`, this.#settings.timeoutMs, dropping);
  }

  close(): Promise<void> {
    return this.#calls.close(async () => {
      const { engine, file } = this.#connection;
      engine.stop();
      if (this.stalled) {
        // On a hung mount, waiting for the engine or the close would hang too, and the timeout is already reported.
        file.close().catch(() => undefined);
        return;
      }
      const closing = engine.join().then(() => file.close());
      await withDeadline(`close ${this.path}`, this.#settings.timeoutMs, closing);
    });
  }

  #batch(
    direction: Direction,
    offsets: readonly number[],
    buffers: readonly Uint8Array[],
  ): Promise<PageResult[]> {
    return this.#calls.run(() => {
      checkBatch("offsets", offsets, buffers);
      return Promise.all(buffers.map((buffer, i) => this.transfer(direction, offsets[i], buffer)));
    });
  }

  #transferByCopy(direction: Direction, offset: number, buffer: Uint8Array): Promise<PageResult> {
    const transferring = this.#buffers.borrow(async (bounceBuffer) => {
      const copy = bounceBuffer.subarray(0, buffer.length);
      // After a timeout, an earlier write may still be reading the bounce buffer.
      if (direction === "write" && !this.stalled) copy.set(buffer);
      const result = await this.#transferInPlace(direction, offset, copy);
      if (direction === "read" && result.ok) buffer.set(copy);
      return result;
    });
    return transferring.catch((cause) => failed(toStorageError(`${direction} ${this.path}`, cause)));
  }

  #transferInPlace(direction: Direction, offset: number, buffer: Uint8Array): Promise<PageResult> {
    return new Promise((resolve) => {
      const transfer: Transfer = new Transfer(buffer, () => {
        const { bytes, latencyMs, error } = transfer;
        resolve(error ? { ok: false, bytes, latencyMs, error } : { ok: true, bytes, latencyMs });
      });
      this.start(transfer, direction, offset);
    });
  }

  #checkRequest(direction: Direction, offset: number, length: number): StorageError | undefined {
    const refusal = this.#findRefusal(direction, offset, length);
    if (!refusal) return undefined;
    const action = `${direction} ${length} bytes of ${this.path} at offset ${offset}`;
    return new StorageError(refusal.code, `cannot ${action}: ${refusal.reason}`);
  }

  #findRefusal(
    direction: Direction,
    offset: number,
    length: number,
  ): { code: StorageErrorCode; reason: string } | undefined {
    const { alignment } = this.info;
    if (direction === "write" && this.#settings.readOnly) {
      return { code: "read-only", reason: "it was opened read-only" };
    }
    if (length > this.pageBytes) return { code: "out-of-range", reason: `a page has ${this.pageBytes}` };
    if (!Number.isInteger(offset) || offset < 0 || offset + length > this.sizeBytes) {
      return { code: "out-of-range", reason: `the range is not within its ${this.sizeBytes} bytes` };
    }
    if (offset % alignment !== 0 || length % alignment !== 0) {
      return { code: "misaligned", reason: `direct I/O needs multiples of ${alignment}` };
    }
    return undefined;
  }
}
