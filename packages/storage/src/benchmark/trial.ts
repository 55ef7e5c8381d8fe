// A trial is one repeat of a case, or the read-back test before it. It owns the buffers, and offers the steps that
// every workload is made of:
//
//   to write a page:  `fill` a buffer with the page's content, then `start` the write
//   to read a page:   tell a buffer what to `expect`, then `start` the read
//
// `write` and `read` do the same with promises, for workloads that can afford one for each page.
// Whenever an I/O ends, the trial counts it if a `timed` phase is running, records any fault, and verifies a read.
import type { PageVersion } from "../content/contents.js";
import type { Direction } from "../engines/engine.js";
import type { PageBackend } from "./backend.js";
import { Faults } from "./faults.js";
import { PageBuffer } from "./page-buffer.js";
import { Phase } from "./phase.js";
import { PercentSampler } from "./sampler.js";
import type { StorageProgress } from "./types.js";

export interface TrialContext {
  signal: AbortSignal;
  /** Reports that a phase has begun. `shareDone` is called from time to time, and gives a number from 0 to 1. */
  announce(phase: StorageProgress["phase"], shareDone?: () => number, speedUp?: number): void;
  /** For one rank of several: waits until all ranks have reached this step, or the run has stopped. */
  barrier?(step: string): Promise<void>;
}

export class Trial {
  readonly startedAt = new Date();
  readonly faults = new Faults();
  readonly phases: Phase[] = [];
  readonly buffers: PageBuffer[];
  /** How long the flush after the timed writes took. */
  flushMs?: number;
  readonly #startMs = performance.now();
  readonly #readsToVerify: PercentSampler;
  /** The phase that is being timed now, if any. */
  #timedPhase?: Phase;

  constructor(
    readonly backend: PageBackend,
    pages: Uint8Array[],
    verifyPercent: number,
    readonly context: TrialContext,
  ) {
    this.#readsToVerify = new PercentSampler(verifyPercent);
    this.buffers = pages.map((page) => new PageBuffer(page, (buffer) => this.#onTransferDone(buffer)));
  }

  /** True after a failure or an abort. A workload then starts no more I/O. */
  get isStopped(): boolean {
    return this.faults.error !== undefined || this.context.signal.aborted;
  }

  /** The time since the trial began. */
  get seconds(): number {
    return (performance.now() - this.#startMs) / 1000;
  }

  /** Waits for the other ranks. A rank that has stopped stays away, and the others learn why when it leaves. */
  async barrier(step: string): Promise<void> {
    if (!this.isStopped) await this.context.barrier?.(step);
  }

  /** Flushes what went through the page cache, and asks the kernel to forget it. */
  async emptyPageCache(): Promise<void> {
    if (this.isStopped || this.backend.client.info.bypassesPageCache) return;
    await this.backend.flush();
    await this.backend.client.dropCache();
  }

  /** Runs `work` as a timed phase, which all ranks start together. */
  async timed(work: (phase: Phase) => Promise<void>): Promise<void> {
    if (this.isStopped) return;
    // What the warm-up left in the page cache must not be charged to the flush, nor answer the reads.
    await this.emptyPageCache();
    await this.barrier("measuring");
    if (this.isStopped) return;
    const isRank = this.context.barrier !== undefined;
    const phase = new Phase(this.#startMs, isRank);
    this.phases.push(phase);
    this.#timedPhase = phase;
    await work(phase);
    this.#timedPhase = undefined;
    phase.end();
  }

  /** Puts a version's content into the buffer. For a large page, that is the buffer's `pendingWork`. */
  fill(buffer: PageBuffer, version: PageVersion): void {
    buffer.page = version.page;
    buffer.generation = version.generation;
    const filling = this.backend.writes.contents.fill(buffer.data, version);
    buffer.pendingWork = filling instanceof Promise ? filling : undefined;
  }

  /** Sets the version that the buffer's next read must bring. */
  expect(buffer: PageBuffer, { page, generation }: PageVersion): void {
    const holdsItAlready = buffer.page === page && buffer.generation === generation;
    if (holdsItAlready) buffer.poison();
    buffer.page = page;
    buffer.generation = generation;
  }

  /** Starts the buffer's I/O, and calls `next` when it ends. Verifying a read may go on as `pendingWork`. */
  start(buffer: PageBuffer, direction: Direction, next: () => void): void {
    buffer.next = next;
    this.backend.start(buffer.transfer, direction, buffer);
  }

  /** Writes what `fill` put into the buffer. */
  async write(buffer: PageBuffer): Promise<void> {
    await buffer.pendingWork;
    await new Promise<void>((resolve) => this.start(buffer, "write", resolve));
  }

  async read(buffer: PageBuffer, version: PageVersion): Promise<void> {
    await buffer.pendingWork;
    this.expect(buffer, version);
    await new Promise<void>((resolve) => this.start(buffer, "read", resolve));
  }

  /** Waits until no buffer is being filled or verified. */
  async finishPendingWork(): Promise<void> {
    await Promise.all(this.buffers.map((buffer) => buffer.pendingWork));
  }

  /** Flushes the writes to the device, and times that. */
  async flush(): Promise<void> {
    if (this.isStopped) return;
    this.context.announce("flush");
    const startMs = performance.now();
    await this.backend.flush();
    this.flushMs = performance.now() - startMs;
  }

  #onTransferDone(buffer: PageBuffer): void {
    const { direction, error } = buffer.transfer;
    this.#timedPhase?.add(buffer.transfer);
    buffer.pendingWork = undefined;
    if (error) {
      // A store drops a page that fails its checksum, so a second read of that page fails as a miss.
      const isCorrupt = error.code === "corrupt-page" || this.faults.isKnownCorrupt(buffer);
      if (isCorrupt) this.#onCorruptPage(buffer);
      else this.faults.addFailure(error);
    } else if (direction === "read" && this.#readsToVerify.picksNext()) {
      this.#verify(buffer);
    }
    buffer.next();
  }

  #verify(buffer: PageBuffer): void {
    if (this.#timedPhase) this.#timedPhase.totals.read.verifiedPages++;
    const verdict = this.backend.writes.contents.verify(buffer.data, buffer);
    if (typeof verdict === "number") {
      if (!verdict) this.#onCorruptPage(buffer);
      return;
    }
    buffer.pendingWork = verdict.then((isCorrect) => {
      if (!isCorrect) this.#onCorruptPage(buffer);
    });
  }

  #onCorruptPage(buffer: PageBuffer): void {
    this.faults.addCorruption(buffer, this.backend.writes.contents, this.backend.locate?.(buffer));
    // The buffer may hold some other page, and a later read of that page could pass without moving a byte.
    buffer.poison();
  }
}
