import { TICKS } from "../deadline.js";
import type { Direction, Done, Engine } from "../engines/engine.js";
import { StorageError } from "../error.js";
import { explain, timedOut } from "../explain.js";

/** One page's I/O. It can be used again once done, so that small pages at full speed make no garbage. */
export class Transfer {
  direction: Direction = "read";
  offset = 0;
  bytes = 0;
  latencyMs = 0;
  error?: StorageError;
  /** These three belong to `Transfers`. */
  report?: Done;
  older?: Transfer;
  newer?: Transfer;

  constructor(
    readonly buffer: Uint8Array,
    readonly done: () => void,
  ) {}
}

/** The requests that an engine holds: it continues short ones, and gives up on all when one is overdue. */
export class Transfers {
  /** Set for good at the first timeout, since I/O that cannot be cancelled may still land. */
  stalled?: StorageError;
  // Linked in the order that the engine starts them, so the oldest is always in flight.
  #oldest?: Transfer;
  #newest?: Transfer;
  #ticks = 0;
  #watch?: NodeJS.Timeout;

  constructor(
    private readonly engine: Engine,
    private readonly limits: { path: string; alignment: number; timeoutMs: number },
  ) {}

  /** The request must be valid, and its buffer usable in place. */
  start(transfer: Transfer, direction: Direction, offset: number): void {
    transfer.direction = direction;
    transfer.offset = offset;
    transfer.bytes = transfer.latencyMs = 0;
    transfer.error = this.stalled;
    if (this.stalled) {
      transfer.done();
      return;
    }
    // Bound, since a closure here would keep this transfer's buffers alive for as long as the timer.
    this.#watch ??= setInterval(this.#tick.bind(this), this.limits.timeoutMs / TICKS).unref();
    transfer.report ??= (result, latencyMs) => this.#receive(transfer, result, latencyMs);
    this.#send(transfer);
  }

  #send(transfer: Transfer): void {
    const { direction, offset, buffer, bytes, report } = transfer;
    transfer.older = this.#newest;
    if (this.#newest) this.#newest.newer = transfer;
    else this.#oldest = transfer;
    this.#newest = transfer;
    this.engine.submit(direction, offset + bytes, bytes ? buffer.subarray(bytes) : buffer, report as Done);
  }

  #receive(transfer: Transfer, result: number, latencyMs: number): void {
    if (this.stalled) return;
    this.#unlink(transfer);
    transfer.bytes += Math.max(0, result);
    transfer.latencyMs += latencyMs;
    const missing = transfer.buffer.length - transfer.bytes;
    // A short count is no error yet: the rest either follows or fails with the real cause.
    if (missing > 0 && result > 0 && result % this.limits.alignment === 0) this.#send(transfer);
    else {
      if (missing !== 0) transfer.error = this.#problem(transfer, result);
      transfer.done();
    }
  }

  #unlink(transfer: Transfer): void {
    const { older, newer } = transfer;
    if (older) older.newer = newer;
    else {
      this.#oldest = newer;
      this.#ticks = 0;
    }
    if (newer) newer.older = older;
    else this.#newest = older;
    transfer.older = transfer.newer = undefined;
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

  #tick(): void {
    this.engine.nudge?.();
    if (this.#oldest && this.#ticks++ < TICKS) return;
    clearInterval(this.#watch);
    this.#watch = undefined;
    if (!this.#oldest) return;
    this.stalled = timedOut(this.#action(this.#oldest), this.limits.timeoutMs);
    this.engine.stop();
    for (let transfer: Transfer | undefined = this.#oldest; transfer; transfer = transfer.newer) {
      transfer.error = this.stalled;
      transfer.done();
    }
  }
}
