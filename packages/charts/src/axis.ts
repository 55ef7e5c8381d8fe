import { extent, nice, ticks } from "d3-array";

/** d3 takes this as a hint, and gives about as many round values. */
const TICK_COUNT = 5;

/** Maps values to positions along an axis. */
export interface Scale {
  place(value: number): number;
  ticks: Tick[];
}

export interface Tick {
  /** The position, as the scale's `place` gives it. */
  at: number;
  label: string;
}

/**
 * A linear scale whose positions run from 0 to `length`. It starts at the value 0 unless a value is below that,
 * so that sizes can be compared by eye.
 */
export function linearScale(values: readonly number[], { length = 1, isReversed = false } = {}): Scale {
  const [min = 0, max = 0] = extent([0, ...values]);
  const [low, high] = nice(min, max > min ? max : min + 1, TICK_COUNT);
  const place = (value: number): number =>
    (length * (isReversed ? high - value : value - low)) / (high - low);
  const labelOf = (value: number): string => value.toLocaleString("en-US", { maximumSignificantDigits: 6 });
  return {
    place,
    ticks: ticks(low, high, TICK_COUNT).map((value) => ({ at: place(value), label: labelOf(value) })),
  };
}
