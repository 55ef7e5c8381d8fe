import type { Stamp } from "../content/contents.js";
import type { Direction } from "../engines/engine.js";
import type { StorageError } from "../error.js";
import { Lane } from "./lane.js";
import { keyOf, type Medium } from "./medium.js";
import type { StorageProgress } from "./options.js";
import { Phase } from "./phase.js";

// Enough to show a pattern.
const CORRUPTIONS_KEPT = 5;
// Past this many, a corrupt page that is read again is counted again.
const CORRUPTIONS_KNOWN = 100_000;

export interface TrialContext {
  signal: AbortSignal;
  /** Starts a phase. `share` is asked from time to time how far it is. */
  announce(phase: StorageProgress["phase"], share?: () => number): void;
  /** For one rank among several: waits until all have come to this step, or the run has stopped. */
  barrier?(step: string): Promise<void>;
}

/** What went wrong with pages. It is counted in every phase, timed or not. */
export class Faults {
  failedPages = 0;
  corruptPages = 0;
  readonly corruptions: string[] = [];
  /** The first failure, which ends the run. */
  error?: StorageError;
}

/** One use of a medium: the steps that every workload is made of, and what they add up to. */
export class Trial {
  readonly startedAt = new Date();
  readonly faults = new Faults();
  readonly phases: Phase[] = [];
  readonly lanes: Lane[];
  flushMs?: number;
  readonly #origin = performance.now();
  readonly #known = new Set<string>();
  #timed?: Phase;
  #verifyCredit = 99;

  constructor(
    readonly medium: Medium,
    buffers: Uint8Array[],
    private readonly verifyPercent: number,
    readonly context: TrialContext,
  ) {
    this.lanes = buffers.map((buffer) => new Lane(buffer, (lane) => this.#moved(lane)));
  }

  get stopped(): boolean {
    return this.faults.error !== undefined || this.context.signal.aborted;
  }

  get seconds(): number {
    return (performance.now() - this.#origin) / 1000;
  }

  /** A rank that has failed does not come, and the others are told why. */
  async barrier(step: string): Promise<void> {
    if (!this.stopped) await this.context.barrier?.(step);
  }

  async timed(work: (phase: Phase) => Promise<void>): Promise<void> {
    if (this.stopped) return;
    if (!this.medium.client.info.bypassesPageCache) {
      // What the warm-up left in the cache must not be charged to the flush, nor answer the reads.
      await this.medium.flush();
      await this.medium.client.dropCache();
    }
    await this.barrier("measuring");
    if (this.stopped) return;
    const phase = new Phase(this.#origin, this.context.barrier !== undefined);
    this.phases.push(phase);
    this.#timed = phase;
    await work(phase);
    this.#timed = undefined;
    phase.end();
  }

  /** Readies the lane to write this page, which may keep it `busy`. */
  fill(lane: Lane, stamp: Stamp): void {
    lane.page = stamp.page;
    lane.generation = stamp.generation;
    const filling = this.medium.ledger.contents.fill(lane.buffer, stamp);
    lane.busy = filling instanceof Promise ? filling : undefined;
  }

  /** Readies the lane to read this page. */
  expect(lane: Lane, { page, generation }: Stamp): void {
    if (lane.page === page && lane.generation === generation) lane.spoil();
    lane.page = page;
    lane.generation = generation;
  }

  /** Calls `next` when the I/O ends. Verifying a read may keep the lane `busy` after that. */
  start(lane: Lane, direction: Direction, next: () => void): void {
    lane.next = next;
    this.medium.start(lane.transfer, direction, lane);
  }

  async write(lane: Lane): Promise<void> {
    await lane.busy;
    await new Promise<void>((moved) => this.start(lane, "write", moved));
  }

  async read(lane: Lane, stamp: Stamp): Promise<void> {
    await lane.busy;
    this.expect(lane, stamp);
    await new Promise<void>((moved) => this.start(lane, "read", moved));
  }

  /** Waits for all filling and verifying. */
  async idle(): Promise<void> {
    await Promise.all(this.lanes.map((lane) => lane.busy));
  }

  async flush(): Promise<void> {
    if (this.stopped) return;
    this.context.announce("flush");
    const startedAt = performance.now();
    await this.medium.flush();
    this.flushMs = performance.now() - startedAt;
  }

  #moved(lane: Lane): void {
    const { direction, error } = lane.transfer;
    this.#timed?.add(lane.transfer);
    lane.busy = undefined;
    // A store drops a corrupt page, so reading it again is a miss.
    if (error && (error.code === "corrupt-page" || this.#known.has(keyOf(lane)))) this.#corrupt(lane);
    else if (error) {
      this.faults.failedPages++;
      this.faults.error ??= error;
    } else if (direction === "read") this.#check(lane);
    lane.next();
  }

  #check(lane: Lane): void {
    this.#verifyCredit += this.verifyPercent;
    if (this.#verifyCredit < 100) return;
    this.#verifyCredit -= 100;
    if (this.#timed) this.#timed.flows.read.verifiedPages++;
    const verdict = this.medium.ledger.contents.verify(lane.buffer, lane);
    if (typeof verdict !== "number") lane.busy = verdict.then((right) => right || this.#corrupt(lane));
    else if (!verdict) this.#corrupt(lane);
  }

  #corrupt(lane: Lane): void {
    const isNew = !this.#known.has(keyOf(lane));
    if (this.#known.size < CORRUPTIONS_KNOWN) this.#known.add(keyOf(lane));
    if (isNew && ++this.faults.corruptPages <= CORRUPTIONS_KEPT) {
      const how = this.medium.ledger.contents.diagnose(lane.buffer, lane);
      this.faults.corruptions.push(`the page at offset ${lane.transfer.offset} is ${how}`);
    }
    // It may hold some other page, which a later read could be taken for.
    lane.spoil();
  }
}
