import { Timeline } from "@llmkit/ranks";
import { Distribution } from "@llmkit/results";
import type { Transfer } from "../client/transfers.js";
import type { Direction } from "../engines/engine.js";
import { readUsageCounters, type Usage, usageSince } from "./usage.js";

/** What a phase's reads, or its writes, add up to. */
class DirectionTotals {
  bytes = 0;
  pages = 0;
  verifiedPages = 0;
  /** Divided by the phase's time, this is the mean number of requests in flight (Little's law). */
  latencySumMs = 0;
  readonly latencyMs = new Distribution();
  /** The bytes that ended in each second, counted from the start of the repeat. */
  readonly bytesBySecond: number[] = [];
  /** For one rank of several: the bytes in finer steps, counted from the start of the phase. */
  timeline?: Timeline;
  /** Each round's bytes a second, in the rounds workload. */
  readonly roundRates: number[] = [];
}

/**
 * One timed part of a repeat. Its time runs from its creation to the end of its last page, with no untimed pause in
 * which the device could recover. Times are those of `performance.now()`.
 */
export class Phase {
  readonly totals: Record<Direction, DirectionTotals> = {
    read: new DirectionTotals(),
    write: new DirectionTotals(),
  };
  // The counters are read before the clock starts, so that reading them is not timed.
  readonly #countersAtStart = readUsageCounters();
  readonly startMs = performance.now();
  endMs = this.startMs;
  /** Set by `end`. */
  usage?: Usage;

  constructor(
    readonly repeatStartMs: number,
    isRank = false,
  ) {
    if (isRank) {
      this.totals.read.timeline = new Timeline();
      this.totals.write.timeline = new Timeline();
    }
  }

  get seconds(): number {
    return (this.endMs - this.startMs) / 1000;
  }

  /** Counts a transfer that has ended. Of a page that failed, only the bytes that it moved count. */
  add({ direction, bytes, latencyMs, error }: Transfer): void {
    if (error && bytes === 0) return;
    const totals = this.totals[direction];
    this.endMs = performance.now();
    const second = Math.floor((this.endMs - this.repeatStartMs) / 1000);
    while (totals.bytesBySecond.length <= second) totals.bytesBySecond.push(0);
    totals.bytesBySecond[second] += bytes;
    totals.bytes += bytes;
    const elapsedMs = this.endMs - this.startMs;
    totals.timeline?.add(bytes, elapsedMs - latencyMs, elapsedMs);
    if (error) return;
    totals.pages++;
    totals.latencySumMs += latencyMs;
    totals.latencyMs.record(latencyMs);
  }

  end(): void {
    this.usage = usageSince(this.#countersAtStart);
  }
}
