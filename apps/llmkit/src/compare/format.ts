import { formatNumber } from "@llmkit/cli-kit";

// Two repeats can leave the end of an interval with dozens of digits.
const MAX_SHOWN_CHANGE = 100;

/** A relative change with its sign, such as `+4.5%`. */
export function formatChange(change: number | undefined): string {
  if (change === undefined) return "n/a";
  if (change >= MAX_SHOWN_CHANGE) return ">+9999%";
  const sign = change < 0 ? "-" : "+";
  return `${sign}${Math.abs(100 * change).toFixed(1)}%`;
}

/** Such as `-2.0% to +4.5%`, or undefined where there is no interval. */
export function formatInterval({ low, high }: { low?: number; high?: number }): string | undefined {
  return low === undefined ? undefined : `${formatChange(low)} to ${formatChange(high)}`;
}

/** A share as the user would type it, such as `5%`. */
export function formatShare(share: number): string {
  return `${Number((100 * share).toPrecision(6))}%`;
}

/** A metric's value, to at least four digits. */
export function formatFigure(value: number): string {
  if (Math.abs(value) >= 1000 || Number.isInteger(value)) return formatNumber(value, 0);
  return value.toPrecision(4);
}
