import { Timeline } from "@llmkit/ranks";
import { Distribution } from "@llmkit/results";
import type { Transfer } from "../client/transfers.js";
import type { Direction } from "../engines/engine.js";
import { readUsage, type Spent, spentSince } from "./cpu.js";

/** What one direction moved while timed. */
class Flow {
  bytes = 0;
  pages = 0;
  verifiedPages = 0;
  /** The sum of the latencies. Over the phase's time, it is the mean number in flight. */
  busyMs = 0;
  readonly latencyMs = new Distribution();
  /** By the second, from the start of the repeat. */
  readonly bytesBySecond: number[] = [];
  /** For one rank among several: bytes, from the start of the phase. */
  timeline?: Timeline;
  /** In bytes a second, where there are rounds. */
  readonly roundRates: number[] = [];
}

/** A timed stretch. It runs from its creation to the last page's end, with no pause that the device could rest in. */
export class Phase {
  readonly flows: Record<Direction, Flow> = { read: new Flow(), write: new Flow() };
  readonly #usage = readUsage();
  readonly startedAt = performance.now();
  endedAt = this.startedAt;
  spent?: Spent;

  constructor(
    readonly repeatStartedAt: number,
    isRank = false,
  ) {
    if (isRank) for (const flow of Object.values(this.flows)) flow.timeline = new Timeline();
  }

  get seconds(): number {
    return (this.endedAt - this.startedAt) / 1000;
  }

  /** Returned bytes count even if the page failed; nothing else of such a page does. */
  add({ direction, bytes, latencyMs, error }: Transfer): void {
    const flow = this.flows[direction];
    if (error && bytes === 0) return;
    this.endedAt = performance.now();
    const second = Math.floor((this.endedAt - this.repeatStartedAt) / 1000);
    while (flow.bytesBySecond.length <= second) flow.bytesBySecond.push(0);
    flow.bytesBySecond[second] += bytes;
    flow.bytes += bytes;
    flow.timeline?.add(bytes, this.endedAt - this.startedAt - latencyMs, this.endedAt - this.startedAt);
    if (error) return;
    flow.pages++;
    flow.busyMs += latencyMs;
    flow.latencyMs.record(latencyMs);
  }

  end(): void {
    this.spent = spentSince(this.#usage);
  }
}
