// Loads and stores batches of pages as a server's threads would.
// The tier may be far larger than the scratch space, so only the number of pages is the trace's. A store replaces the
// oldest page, and a load reads the page that has rested longest. No load is thus helped by a device's cache more
// than it would be in the real tier.
import type { Direction } from "../../engines/engine.js";
import { Fifo } from "../../fifo.js";
import { BusyPages } from "../busy-pages.js";
import type { PageBuffer } from "../page-buffer.js";
import type { Trial } from "../trial.js";

/** Loads skip the newest share of the pages, which may still be on their way to the disk. */
const UNSETTLED_SHARE = 0.25;

export interface Concurrency {
  /** The pages in flight in each direction. */
  depth: number;
  /** Both directions together have only that depth. */
  isShared: boolean;
  /** The pages of one batch in flight. */
  perBatch: number;
}

interface Batch {
  unstarted: number;
  inFlight: number;
  done(): void;
}

/** A buffer that can start at once. For a store, it is filled for the page at `position`. */
interface ReadyBuffer {
  buffer: PageBuffer;
  position: number;
}

/** The work of one direction. */
class Lane {
  /** In order of arrival. A batch leaves when its last page ends. */
  readonly batches = new Set<Batch>();
  readonly ready = new Fifo<ReadyBuffer>();
  inFlight = 0;
  #busySinceMs = 0;
  #earlierBusyMs = 0;

  constructor(readonly direction: Direction) {}

  /** The time so far in which a batch was waiting or under way. */
  get busyMs(): number {
    return this.#earlierBusyMs + (this.batches.size > 0 ? performance.now() - this.#busySinceMs : 0);
  }

  add(batch: Batch): void {
    if (this.batches.size === 0) this.#busySinceMs = performance.now();
    this.batches.add(batch);
  }

  remove(batch: Batch): void {
    if (this.batches.size === 1) this.#earlierBusyMs = this.busyMs;
    this.batches.delete(batch);
  }
}

export class PageMover {
  readonly #lanes: Record<Direction, Lane> = { read: new Lane("read"), write: new Lane("write") };
  readonly #busyPages = new BusyPages();
  #readCursor = 0;

  /** The trial's pages must all be written. Stores reserve pages ahead, so the pages are of no use afterwards. */
  constructor(
    private readonly trial: Trial,
    private readonly concurrency: Concurrency,
  ) {
    const { read, write } = this.#lanes;
    for (const [index, buffer] of trial.buffers.entries())
      this.#prepare(index % 2 === 0 ? read : write, buffer);
  }

  get isIdle(): boolean {
    return this.#lanes.read.batches.size === 0 && this.#lanes.write.batches.size === 0;
  }

  busyMs(direction: Direction): number {
    return this.#lanes[direction].busyMs;
  }

  /** Calls `done` when the last page has arrived. Verifying it goes on after that, as it is no part of a load. */
  move(direction: Direction, pages: number, done: () => void): void {
    if (pages === 0) {
      done();
      return;
    }
    this.#lanes[direction].add({ unstarted: pages, inFlight: 0, done });
    this.#startWhatFits();
  }

  /** Drops the pages that have not started. No batch that is under way calls its `done`. */
  cancel(): void {
    for (const lane of Object.values(this.#lanes)) {
      for (const batch of lane.batches) {
        batch.unstarted = 0;
        batch.done = () => undefined;
        if (batch.inFlight === 0) lane.remove(batch);
      }
    }
  }

  #startWhatFits(): void {
    const { read, write } = this.#lanes;
    while (!this.trial.isStopped) {
      // Where the threads are shared, each direction is sure of half of them.
      const [first, second] = read.inFlight <= write.inFlight ? [read, write] : [write, read];
      if (!this.#startOne(first) && !this.#startOne(second)) return;
    }
  }

  #startOne(lane: Lane): boolean {
    const { depth, isShared } = this.concurrency;
    const inFlight = isShared ? this.#lanes.read.inFlight + this.#lanes.write.inFlight : lane.inFlight;
    const batch = inFlight < depth ? this.#nextBatch(lane) : undefined;
    const ready = batch && lane.ready.shift();
    if (!batch || !ready) return false;

    const { buffer } = ready;
    const position = lane.direction === "read" ? this.#chooseRead(buffer) : ready.position;
    batch.unstarted--;
    batch.inFlight++;
    lane.inFlight++;
    this.trial.start(buffer, lane.direction, () => {
      this.#busyPages.release(position);
      lane.inFlight--;
      batch.inFlight--;
      if (batch.inFlight === 0 && batch.unstarted === 0) {
        lane.remove(batch);
        batch.done();
      }
      this.#startWhatFits();
      if (!this.trial.isStopped) this.#prepare(lane, buffer);
    });
    return true;
  }

  #nextBatch({ batches }: Lane): Batch | undefined {
    for (const batch of batches) {
      if (batch.unstarted > 0 && batch.inFlight < this.concurrency.perBatch) return batch;
    }
    return undefined;
  }

  async #prepare(lane: Lane, buffer: PageBuffer): Promise<void> {
    let position = 0;
    if (lane.direction === "write") {
      const { writes } = this.trial.backend;
      const write = writes.writeCount++;
      position = write % writes.pageCount;
      this.trial.fill(buffer, writes.versionOf(write));
      await this.#busyPages.acquire(position);
    }
    await buffer.pendingWork;
    lane.ready.push({ buffer, position });
    this.#startWhatFits();
  }

  /** Gives the position of the page that the buffer now expects. */
  #chooseRead(buffer: PageBuffer): number {
    const { writes } = this.trial.backend;
    const newestWrite = writes.writeCount - 1;
    while (true) {
      const position = this.#readCursor++ % writes.pageCount;
      const age = (newestWrite - position) % writes.pageCount;
      if (age < UNSETTLED_SHARE * writes.pageCount || this.#busyPages.has(position)) continue;
      this.#busyPages.acquire(position);
      this.trial.expect(buffer, writes.versionOf(newestWrite - age));
      return position;
    }
  }
}
