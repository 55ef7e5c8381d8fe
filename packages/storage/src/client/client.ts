import { attempt } from "../deadline.js";
import { findAddon } from "../engines/addon.js";
import type { Direction } from "../engines/engine.js";
import { StorageError } from "../error.js";
import { explain } from "../explain.js";
import { MIB, whole } from "../limits.js";
import { Buffers } from "./buffers.js";
import { Calls, checkPaired } from "./calls.js";
import type { Connection } from "./connect.js";
import { Transfer, Transfers } from "./transfers.js";
import type { IoInfo, PageClient, PageResult } from "./types.js";

// A flush through the page cache has all the writing still to do, so its deadline grows at this rate.
const SLOWEST_BYTES_PER_MS = (5 * MIB) / 1000;

interface Settings {
  path: string;
  sizeBytes: number;
  pageBytes: number;
  timeoutMs: number;
  readOnly?: boolean;
}

function failed(error: StorageError): PageResult {
  return { ok: false, bytes: 0, latencyMs: 0, error };
}

export class FileClient implements PageClient {
  readonly path: string;
  readonly sizeBytes: number;
  readonly pageBytes: number;
  readonly info: IoInfo;
  readonly #connection: Connection;
  readonly #settings: Settings;
  readonly #transfers: Transfers;
  readonly #buffers: Buffers;
  readonly #calls: Calls;
  #cachedBytes = 0;

  constructor(connection: Connection, settings: Settings) {
    ({ path: this.path, sizeBytes: this.sizeBytes, pageBytes: this.pageBytes } = settings);
    this.info = connection.info;
    this.#connection = connection;
    this.#settings = settings;
    this.#transfers = new Transfers(connection.engine, { ...settings, ...this.info });
    this.#buffers = new Buffers(connection.engine, { ...settings, ...this.info });
    this.#calls = new Calls(`the client of ${this.path}`);
  }

  get fd(): number {
    return this.#connection.file.fd;
  }

  /** The timeout after which it does no more I/O. */
  get stalled(): StorageError | undefined {
    return this.#transfers.stalled;
  }

  allocatePages(count: number): Promise<Uint8Array[]> {
    return this.#calls.run(() => this.#buffers.allocate(whole("count", count)));
  }

  batchRead(offsets: readonly number[], buffers: readonly Uint8Array[]): Promise<PageResult[]> {
    return this.#batch("read", offsets, buffers);
  }

  batchWrite(offsets: readonly number[], buffers: readonly Uint8Array[]): Promise<PageResult[]> {
    return this.#batch("write", offsets, buffers);
  }

  /** One page. It never rejects. The caller must let it end before `flush` or `close`. */
  transfer(direction: Direction, offset: number, buffer: Uint8Array): Promise<PageResult> {
    const problem = this.stalled ?? this.#refusal(direction, offset, buffer.length);
    if (problem) return Promise.resolve(failed(problem));
    if (buffer.length === 0) return Promise.resolve({ ok: true, bytes: 0, latencyMs: 0 });
    if (this.#buffers.usableInPlace(buffer)) return this.#inPlace(direction, offset, buffer);
    return this.#buffers
      .borrow(async (page) => {
        const copy = page.subarray(0, buffer.length);
        if (direction === "write" && !this.stalled) copy.set(buffer);
        const result = await this.#inPlace(direction, offset, copy);
        if (direction === "read" && result.ok) buffer.set(copy);
        return result;
      })
      .catch((cause) => failed(explain(`${direction} ${this.path}`, cause)));
  }

  /** `transfer` without its checks and its promise, for a page from `allocatePages` at a page's offset. */
  start(transfer: Transfer, direction: Direction, offset: number): void {
    if (direction === "write" && !this.info.bypassesPageCache) this.#cachedBytes += transfer.buffer.length;
    this.#transfers.start(transfer, direction, offset);
  }

  flush(): Promise<void> {
    return this.#calls.run(async () => {
      await this.#calls.settled();
      if (this.stalled) throw this.stalled;
      const allowance = Math.round(Math.min(this.#cachedBytes, this.sizeBytes) / SLOWEST_BYTES_PER_MS);
      this.#cachedBytes = 0;
      await attempt(`flush ${this.path}`, this.#settings.timeoutMs + allowance, this.#connection.file.sync());
    });
  }

  /** Asks the kernel to forget the file's flushed pages. It needs the addon. */
  async dropCache(): Promise<void> {
    const dropping = findAddon().addon?.dropCache(this.fd);
    if (dropping) await attempt(`drop the cache of ${this.path}`, this.#settings.timeoutMs, dropping);
  }

  close(): Promise<void> {
    return this.#calls.close(async () => {
      const { engine, file } = this.#connection;
      engine.stop();
      // On a hung mount both waits would hang too, and the timeout is already reported.
      if (this.stalled) return void file.close().catch(() => undefined);
      const closing = engine.join().then(() => file.close());
      await attempt(`close ${this.path}`, this.#settings.timeoutMs, closing);
    });
  }

  #batch(
    direction: Direction,
    offsets: readonly number[],
    buffers: readonly Uint8Array[],
  ): Promise<PageResult[]> {
    return this.#calls.run(() => {
      checkPaired("offsets", offsets, buffers);
      return Promise.all(buffers.map((buffer, i) => this.transfer(direction, offsets[i], buffer)));
    });
  }

  #inPlace(direction: Direction, offset: number, buffer: Uint8Array): Promise<PageResult> {
    return new Promise((resolve) => {
      const transfer: Transfer = new Transfer(buffer, () => {
        const { bytes, latencyMs, error } = transfer;
        resolve(error ? { ok: false, bytes, latencyMs, error } : { ok: true, bytes, latencyMs });
      });
      this.start(transfer, direction, offset);
    });
  }

  #refusal(direction: Direction, offset: number, length: number): StorageError | undefined {
    const { alignment } = this.info;
    let refusal: [StorageError["code"], string];
    if (direction === "write" && this.#settings.readOnly) refusal = ["read-only", "it was opened read-only"];
    else if (length > this.pageBytes) refusal = ["out-of-range", `a page has ${this.pageBytes}`];
    else if (!Number.isInteger(offset) || offset < 0 || offset + length > this.sizeBytes) {
      refusal = ["out-of-range", `the range is not within its ${this.sizeBytes} bytes`];
    } else if (offset % alignment !== 0 || length % alignment !== 0) {
      refusal = ["misaligned", `direct I/O needs multiples of ${alignment}`];
    } else return undefined;
    const action = `${direction} ${length} bytes of ${this.path} at offset ${offset}`;
    return new StorageError(refusal[0], `cannot ${action}: ${refusal[1]}`);
  }
}
