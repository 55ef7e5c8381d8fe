import type { Case } from "@llmkit/results";
import { flawOf } from "./cases.js";

/** As many as there are colours that can be told apart. */
export const MOST_SERIES = 8;

/** With its flaw, and its source if its neighbours have another. */
export function seriesName(each: Case, neighbours: readonly Case[]): string {
  const isMixed = neighbours.some(({ source }) => source !== each.source);
  const remarks = [isMixed && each.source, flawOf(each)].filter(Boolean);
  return remarks.length > 0 ? `${each.name} (${remarks.join(", ")})` : each.name;
}

export function shownOf(
  shown: readonly unknown[],
  all: readonly unknown[],
  what = "cases",
): string | undefined {
  return shown.length < all.length
    ? `${shown.length} of the ${all.length} ${what}, evenly spaced.`
    : undefined;
}
