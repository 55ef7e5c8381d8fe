import { extent, nice, ticks } from "d3-array";

const TICKS = 5;

export interface Axis {
  /** From 0 at one end to 1 at the other. */
  place(value: number): number;
  ticks: { at: number; label: string }[];
}

/** Starts at 0 unless a value is below it, so that sizes can be compared by eye. */
export function axisOf(values: readonly number[], isReversed = false): Axis {
  const [least = 0, most = 0] = extent([0, ...values]);
  const [low, high] = nice(least, most > least ? most : least + 1, TICKS);
  const place = (value: number): number => (isReversed ? high - value : value - low) / (high - low);
  const labelOf = (value: number): string => value.toLocaleString("en-US", { maximumSignificantDigits: 6 });
  return {
    place,
    ticks: ticks(low, high, TICKS).map((value) => ({ at: place(value), label: labelOf(value) })),
  };
}
