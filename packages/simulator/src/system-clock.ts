import { MAX_TIMER_MS } from "@llmkit/core";
import { type Clock, Timeline } from "./model/timeline.js";

/** The system's monotonic clock, which all processes share. */
export function nowMs(): number {
  const [seconds, nanoseconds] = process.hrtime();
  return seconds * 1e3 + nanoseconds / 1e6;
}

/** This many callbacks take a fraction of a millisecond. Then new requests get their turn to be read and stamped. */
const CALLBACKS_PER_TURN = 8;

/** Moves a timeline in real time, with one timer for all streams. */
export class SystemClock implements Clock {
  private readonly timeline = new Timeline();
  /** When the timer is due. -Infinity keeps `at` from setting it, during a turn and after `stop`. */
  private wakeMs = Infinity;
  private timer?: NodeJS.Timeout;
  private immediate?: NodeJS.Immediate;

  at(timeMs: number, run: () => void): void {
    this.timeline.at(timeMs, run);
    if (timeMs < this.wakeMs) this.setTimer();
  }

  stop(): void {
    clearTimeout(this.timer);
    clearImmediate(this.immediate);
    this.wakeMs = -Infinity;
  }

  private setTimer(): void {
    this.stop();
    this.wakeMs = this.timeline.nextMs;
    const waitMs = this.wakeMs - nowMs();
    if (waitMs <= 0) {
      this.immediate = setImmediate(this.turn);
    } else if (waitMs < Infinity) {
      this.timer = setTimeout(this.turn, Math.min(Math.ceil(waitMs), MAX_TIMER_MS));
    }
  }

  private readonly turn = (): void => {
    this.wakeMs = -Infinity;
    this.timeline.runUntil(nowMs(), CALLBACKS_PER_TURN);
    this.setTimer();
  };
}
