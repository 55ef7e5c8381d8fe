import type { Stamp } from "../content/contents.js";
import type { StorageError } from "../error.js";
import type { Medium, Outcome } from "./medium.js";
import type { StorageProgress } from "./options.js";
import { Phase } from "./phase.js";

// Enough to show a pattern.
const CORRUPTIONS_KEPT = 5;

/** A buffer, and the page that it was last filled with or read into. */
export interface Lane {
  buffer: Uint8Array;
  holds?: Stamp;
}

export interface TrialContext {
  signal: AbortSignal;
  /** Starts a phase. `share` is asked from time to time how far it is. */
  announce(phase: StorageProgress["phase"], share?: () => number): void;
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
  flushMs?: number;
  readonly #origin = performance.now();
  #timed?: Phase;
  #verifyCredit = 99;

  constructor(
    readonly medium: Medium,
    readonly lanes: Lane[],
    private readonly verifyPercent: number,
    readonly context: TrialContext,
  ) {}

  get stopped(): boolean {
    return this.faults.error !== undefined || this.context.signal.aborted;
  }

  get seconds(): number {
    return (performance.now() - this.#origin) / 1000;
  }

  async timed(work: (phase: Phase) => Promise<void>): Promise<void> {
    if (this.stopped) return;
    const phase = new Phase(this.#origin);
    this.phases.push(phase);
    this.#timed = phase;
    await work(phase);
    this.#timed = undefined;
    phase.end();
  }

  fill(lane: Lane, stamp: Stamp): unknown | Promise<unknown> {
    lane.holds = stamp;
    return this.medium.ledger.contents.fill(lane.buffer, stamp);
  }

  /** Writes what `fill` put in the lane. */
  async write(lane: Lane): Promise<void> {
    const outcome = await this.medium.write(lane.holds as Stamp, lane.buffer);
    this.#timed?.add("write", outcome);
    if (outcome.error) this.fail(outcome.error);
  }

  /** Ends with the I/O. The page's check goes on, and must be awaited before the lane's next use. */
  async read(lane: Lane, stamp: Stamp): Promise<{ checked?: Promise<void> }> {
    // Or a read that moved nothing would pass.
    if (lane.holds?.page === stamp.page && lane.holds.generation === stamp.generation) lane.buffer.fill(0xa5);
    lane.holds = stamp;
    const outcome = await this.medium.read(stamp, lane.buffer);
    this.#timed?.add("read", outcome);
    if (outcome.error?.code === "corrupt-page") this.#corrupt(lane, stamp, outcome);
    else if (outcome.error) this.fail(outcome.error);
    else return { checked: this.#check(lane, stamp, outcome) };
    return {};
  }

  async flush(): Promise<void> {
    if (this.stopped) return;
    this.context.announce("flush");
    const startedAt = performance.now();
    await this.medium.flush();
    this.flushMs = performance.now() - startedAt;
    if (!this.medium.client.info.bypassesPageCache) await this.medium.client.dropCache();
  }

  fail(error: StorageError): void {
    this.faults.failedPages++;
    this.faults.error ??= error;
  }

  #check(lane: Lane, stamp: Stamp, outcome: Outcome): Promise<void> | undefined {
    this.#verifyCredit += this.verifyPercent;
    if (this.#verifyCredit < 100) return undefined;
    this.#verifyCredit -= 100;
    if (this.#timed) this.#timed.flows.read.verifiedPages++;
    const verdict = this.medium.ledger.contents.verify(lane.buffer, stamp);
    if (typeof verdict !== "number")
      return verdict.then((right) => void (right || this.#corrupt(lane, stamp, outcome)));
    if (!verdict) this.#corrupt(lane, stamp, outcome);
    return undefined;
  }

  #corrupt(lane: Lane, stamp: Stamp, { offset = stamp.page * lane.buffer.length }: Outcome): void {
    if (++this.faults.corruptPages <= CORRUPTIONS_KEPT) {
      const how = this.medium.ledger.contents.diagnose(lane.buffer, stamp);
      this.faults.corruptions.push(`the page at offset ${offset} is ${how}`);
    }
    // It may now hold any page at all, which a later read could be taken for.
    lane.buffer.fill(0xa5);
  }
}
