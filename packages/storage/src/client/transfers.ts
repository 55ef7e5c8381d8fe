import { TICKS_PER_DEADLINE, timeoutError } from "../deadline.js";
import type { Direction, IoEngine, OnIoDone } from "../engines/engine.js";
import { StorageError } from "../error.js";
import { toStorageError } from "../system-errors.js";

/** One page's I/O. A transfer can be started again once it is done, so that small pages make no garbage. */
export class Transfer {
  direction: Direction = "read";
  offset = 0;
  /** The bytes moved so far. */
  bytes = 0;
  latencyMs = 0;
  error?: StorageError;
  // Only `Transfers` uses these three: its callback for the engine, and the links of its list.
  report?: OnIoDone;
  older?: Transfer;
  newer?: Transfer;

  constructor(
    readonly buffer: Uint8Array,
    readonly done: () => void,
  ) {}
}

/**
 * Tracks the transfers that an engine holds. It continues one that came back short, and fails all of them when the
 * oldest has had no answer for `timeoutMs`. One timer watches the oldest, since a timer for each would cost more
 * than a small page's I/O.
 */
export class Transfers {
  /** The first timeout's error. It stays for good, since I/O that cannot be cancelled may still land. */
  stalled?: StorageError;
  // The list is in the order in which the engine starts transfers, so the oldest is never just waiting its turn.
  #oldest?: Transfer;
  #newest?: Transfer;
  /** The timer's ticks since the oldest transfer became the oldest. */
  #ticks = 0;
  #timer?: NodeJS.Timeout;

  constructor(
    private readonly engine: IoEngine,
    private readonly limits: { path: string; alignment: number; timeoutMs: number },
  ) {}

  /** The request must be valid, and its buffer usable in place. */
  start(transfer: Transfer, direction: Direction, offset: number): void {
    transfer.direction = direction;
    transfer.offset = offset;
    transfer.bytes = 0;
    transfer.latencyMs = 0;
    transfer.error = this.stalled;
    if (this.stalled) {
      transfer.done();
      return;
    }
    // The method is bound, because a closure here would keep this transfer's buffers alive for as long as the timer.
    this.#timer ??= setInterval(this.#tick.bind(this), this.limits.timeoutMs / TICKS_PER_DEADLINE).unref();
    transfer.report ??= (result, latencyMs) => this.#receive(transfer, result, latencyMs);
    this.#send(transfer);
  }

  #send(transfer: Transfer): void {
    const { direction, offset, buffer, bytes, report } = transfer;
    transfer.older = this.#newest;
    if (this.#newest) this.#newest.newer = transfer;
    else this.#oldest = transfer;
    this.#newest = transfer;
    const rest = bytes > 0 ? buffer.subarray(bytes) : buffer;
    this.engine.submit(direction, offset + bytes, rest, report as OnIoDone);
  }

  #receive(transfer: Transfer, result: number, latencyMs: number): void {
    if (this.stalled) return;
    this.#unlink(transfer);
    transfer.bytes += Math.max(0, result);
    transfer.latencyMs += latencyMs;
    const missing = transfer.buffer.length - transfer.bytes;
    // A short count is no error yet: the rest either follows or fails with the real cause.
    if (missing > 0 && result > 0 && result % this.limits.alignment === 0) {
      this.#send(transfer);
      return;
    }
    if (missing !== 0) transfer.error = this.#errorOf(transfer, result);
    transfer.done();
  }

  #unlink(transfer: Transfer): void {
    const { older, newer } = transfer;
    if (older) {
      older.newer = newer;
    } else {
      this.#oldest = newer;
      this.#ticks = 0;
    }
    if (newer) newer.older = older;
    else this.#newest = older;
    transfer.older = undefined;
    transfer.newer = undefined;
  }

  #errorOf(transfer: Transfer, result: number): StorageError {
    if (result < 0) {
      const action = this.#action(transfer);
      const reason = this.engine.explainErrno?.(result);
      if (!reason) return toStorageError(action, result);
      return new StorageError("io-failed", `cannot ${action}: ${reason}`, { cause: result });
    }
    const { direction, bytes, buffer } = transfer;
    const cause =
      direction === "read" ? "the file ends there, or the range was never written" : "the disk may be full";
    const counts = `short ${direction} of ${bytes} of ${buffer.length} bytes`;
    return new StorageError(`short-${direction}`, `cannot ${this.#action(transfer)}: ${counts}; ${cause}`);
  }

  #action({ direction, offset }: Transfer): string {
    return `${direction} ${this.limits.path} at offset ${offset}`;
  }

  #tick(): void {
    this.engine.nudge?.();
    if (this.#oldest && this.#ticks++ < TICKS_PER_DEADLINE) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    if (this.#oldest) this.#failAll(this.#oldest);
  }

  #failAll(oldest: Transfer): void {
    this.stalled = timeoutError(this.#action(oldest), this.limits.timeoutMs);
    this.engine.stop();
    for (let transfer: Transfer | undefined = oldest; transfer; transfer = transfer.newer) {
      transfer.error = this.stalled;
      transfer.done();
    }
  }
}
