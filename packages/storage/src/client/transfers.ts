import { TICKS } from "../deadline.js";
import type { Direction, Engine } from "../engines/engine.js";
import { StorageError } from "../error.js";
import { explain, timedOut } from "../explain.js";
import type { PageResult } from "./types.js";

interface Transfer {
  direction: Direction;
  offset: number;
  buffer: Uint8Array;
  bytes: number;
  latencyMs: number;
  resolve(result: PageResult): void;
}

export function failed(error: StorageError): PageResult {
  return { ok: false, bytes: 0, latencyMs: 0, error };
}

/** The requests that an engine holds: it continues short ones, and gives up on all when one is overdue. */
export class Transfers {
  /** Set for good at the first timeout, since I/O that cannot be cancelled may still land. */
  stalled?: StorageError;
  // In the order that the engine starts them, so the first is always in flight.
  readonly #pending = new Set<Transfer>();
  #watch?: NodeJS.Timeout;

  constructor(
    private readonly engine: Engine,
    private readonly limits: { path: string; alignment: number; timeoutMs: number },
  ) {}

  run(direction: Direction, offset: number, buffer: Uint8Array): Promise<PageResult> {
    if (this.stalled) return Promise.resolve(failed(this.stalled));
    this.#watch ??= this.#startWatch();
    return new Promise((resolve) =>
      this.#send({ direction, offset, buffer, bytes: 0, latencyMs: 0, resolve }),
    );
  }

  #send(transfer: Transfer): void {
    const { direction, offset, buffer, bytes } = transfer;
    this.#pending.add(transfer);
    this.engine.submit(
      direction,
      offset + bytes,
      bytes ? buffer.subarray(bytes) : buffer,
      (result, latencyMs) => {
        if (!this.#pending.delete(transfer)) return;
        transfer.bytes += Math.max(0, result);
        transfer.latencyMs += latencyMs;
        if (transfer.bytes === buffer.length) this.#end(transfer);
        // A short count is no error yet: the rest either follows or fails with the real cause.
        else if (result > 0 && transfer.bytes < buffer.length && result % this.limits.alignment === 0)
          this.#send(transfer);
        else this.#end(transfer, this.#problem(transfer, result));
      },
    );
  }

  #end({ bytes, latencyMs, resolve }: Transfer, error?: StorageError): void {
    resolve(error ? { ok: false, bytes, latencyMs, error } : { ok: true, bytes, latencyMs });
  }

  #problem(transfer: Transfer, result: number): StorageError {
    if (result < 0) return explain(this.#action(transfer), result);
    const { direction, bytes, buffer } = transfer;
    const cause =
      direction === "read" ? "the file ends there, or the range was never written" : "the disk may be full";
    const counts = `short ${direction} of ${bytes} of ${buffer.length} bytes`;
    return new StorageError(`short-${direction}`, `cannot ${this.#action(transfer)}: ${counts}; ${cause}`);
  }

  #action({ direction, offset }: Transfer): string {
    return `${direction} ${this.limits.path} at offset ${offset}`;
  }

  #startWatch(): NodeJS.Timeout {
    let [watched, ticks]: [Transfer | undefined, number] = [undefined, 0];
    return setInterval(() => {
      const [oldest] = this.#pending;
      ticks = oldest === watched ? ticks + 1 : 0;
      watched = oldest;
      if (oldest && ticks < TICKS) return;
      clearInterval(this.#watch);
      this.#watch = undefined;
      if (oldest) this.#stall(timedOut(this.#action(oldest), this.limits.timeoutMs));
    }, this.limits.timeoutMs / TICKS).unref();
  }

  #stall(error: StorageError): void {
    this.stalled = error;
    this.engine.stop();
    for (const transfer of this.#pending) this.#end(transfer, error);
    this.#pending.clear();
  }
}
