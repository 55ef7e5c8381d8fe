import { Distribution } from "@llmkit/results";
import type { Outcome, SenderReport } from "../sender/messages.js";

// Timers tick in whole milliseconds and a shared machine adds a few more; a send this late was held up.
const LATE_MS = 10;
const MOST_LATE_SHARE = 0.1;
const MOST_UTILIZATION = 0.8;
const MOST_MEDIAN_LAG_MS = 2;
const MOST_P90_LAG_MS = 10;
// Fewer samples than this are mostly start-up.
const FEWEST_LAGS = 20;
const SHORTEST_MS = 300;

/** Watches whether the client, not the server, set the figures. */
export class ClientHealth {
  readonly #firstWave: number;
  readonly #lag = new Distribution();
  #busyMs = 0;
  #elapsedMs = 0;
  #sends = 0;
  #late = 0;
  #outOfSockets = 0;

  /** The first wave is all due at once and must go out one by one, which is not lateness. */
  constructor(firstWave: number) {
    this.#firstWave = firstWave;
  }

  addReport({ lagsMs, busyMs, elapsedMs }: SenderReport): void {
    for (const lag of lagsMs) this.#lag.record(lag);
    this.#busyMs += busyMs;
    this.#elapsedMs += elapsedMs;
  }

  addOutcome({ job, lateMs, failure }: Outcome): void {
    if (failure?.cause === "client-limit") this.#outOfSockets++;
    if (job < this.#firstWave) return;
    this.#sends++;
    if (lateMs > LATE_MS) this.#late++;
  }

  get values(): Record<string, number | undefined> {
    return {
      late_sends: this.#late,
      event_loop_lag_p50_ms: this.#lag.percentile(50),
      event_loop_lag_p99_ms: this.#lag.percentile(99),
      client_utilization: this.#elapsedMs > 0 ? this.#busyMs / this.#elapsedMs : undefined,
    };
  }

  /** The signs that the client was the limit; none if it kept up. */
  get symptoms(): string[] {
    const utilization = this.#elapsedMs >= SHORTEST_MS ? this.#busyMs / this.#elapsedMs : 0;
    const [median = 0, p90 = 0] =
      this.#lag.count >= FEWEST_LAGS ? [50, 90].map((p) => this.#lag.percentile(p)) : [];
    return [
      utilization > MOST_UTILIZATION && `its threads were busy ${Math.round(100 * utilization)}% of the time`,
      (median > MOST_MEDIAN_LAG_MS || p90 > MOST_P90_LAG_MS) &&
        `its event loop lagged ${median.toFixed(1)} ms at the median and ${p90.toFixed(1)} ms at p90`,
      this.#late > Math.max(2, MOST_LATE_SHARE * this.#sends) &&
        `${this.#late} of ${this.#sends} sends were over ${LATE_MS} ms late`,
      this.#outOfSockets > 0 && "it ran out of sockets",
    ].filter((symptom) => symptom !== false);
  }
}
