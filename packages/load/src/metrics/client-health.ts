// Watches whether the client, and not the server, set the figures. The signs are busy sending threads, a lagging
// event loop, late sends and a lack of sockets.
import { Distribution, type ServingValues } from "@llmkit/results";
import type { RequestOutcome, SenderReport } from "../sender/messages.js";

/** Timers tick in whole milliseconds and a shared machine adds a few more. A send this late was held up. */
const LATE_MS = 10;
const MAX_LATE_SHARE = 0.1;
/** So few late sends are no sign, however short the run. */
const TOLERATED_LATE_SENDS = 2;
const MAX_UTILIZATION = 0.8;
const MAX_MEDIAN_LAG_MS = 2;
const MAX_P90_LAG_MS = 10;
/** A run with fewer samples, or a shorter one, is mostly start-up. */
const MIN_LAG_SAMPLES = 20;
const MIN_ELAPSED_MS = 300;

export class ClientHealth {
  readonly #firstWave: number;
  readonly #lag = new Distribution();
  #busyMs = 0;
  #elapsedMs = 0;
  #sends = 0;
  #lateSends = 0;
  #ranOutOfSockets = false;

  /** The first wave is all due at once and must go out one by one, which is not lateness. */
  constructor(firstWave: number) {
    this.#firstWave = firstWave;
  }

  addReport({ lagsMs, busyMs, elapsedMs }: SenderReport): void {
    for (const lag of lagsMs) this.#lag.record(lag);
    this.#busyMs += busyMs;
    this.#elapsedMs += elapsedMs;
  }

  addOutcome({ job, turn, lateMs, failure }: RequestOutcome): void {
    if (failure?.cause === "client-limit") this.#ranOutOfSockets = true;
    if (job < this.#firstWave && turn === 0) return;
    this.#sends++;
    if (lateMs > LATE_MS) this.#lateSends++;
  }

  get values(): ServingValues {
    return {
      late_sends: this.#lateSends,
      event_loop_lag_p50_ms: this.#lag.percentile(50),
      event_loop_lag_p99_ms: this.#lag.percentile(99),
      client_utilization: this.#elapsedMs > 0 ? this.#busyMs / this.#elapsedMs : undefined,
    };
  }

  /** The signs that the client was the limit. There are none if it kept up. */
  get symptoms(): string[] {
    const symptoms: string[] = [];
    const utilization = this.#busyMs / this.#elapsedMs;
    if (this.#elapsedMs >= MIN_ELAPSED_MS && utilization > MAX_UTILIZATION) {
      symptoms.push(`its threads were busy ${Math.round(100 * utilization)}% of the time`);
    }
    const median = this.#lag.percentile(50) ?? 0;
    const p90 = this.#lag.percentile(90) ?? 0;
    if (this.#lag.count >= MIN_LAG_SAMPLES && (median > MAX_MEDIAN_LAG_MS || p90 > MAX_P90_LAG_MS)) {
      symptoms.push(
        `its event loop lagged ${median.toFixed(1)} ms at the median and ${p90.toFixed(1)} ms at p90`,
      );
    }
    if (this.#lateSends > Math.max(TOLERATED_LATE_SENDS, MAX_LATE_SHARE * this.#sends)) {
      symptoms.push(`${this.#lateSends} of ${this.#sends} sends were over ${LATE_MS} ms late`);
    }
    if (this.#ranOutOfSockets) symptoms.push("it ran out of sockets");
    return symptoms;
  }
}
