/** The stretch of a repeat from the earliest to the latest of some times. */
export class TimeSpan {
  startMs = Infinity;
  endMs = 0;

  /** 0 while it includes nothing. */
  get lengthMs(): number {
    return Math.max(0, this.endMs - this.startMs);
  }

  include(startMs: number, endMs: number = startMs): void {
    this.startMs = Math.min(this.startMs, startMs);
    this.endMs = Math.max(this.endMs, endMs);
  }

  inSeconds(): [startS: number, endS: number] {
    return [this.startMs / 1000, this.endMs / 1000];
  }
}
