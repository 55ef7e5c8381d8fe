import type { Case } from "@llmkit/results";
import { flawOf } from "./cases.js";
import type { Series } from "./model.js";

/** As many as there are colours that can be told apart. */
export const MOST_SERIES = 8;

/** The name says if the case is flawed, and its source if others have another. Of a few cases, each keeps one colour. */
export function legendOf(each: Case, all: readonly Case[]): Pick<Series, "name" | "colour"> {
  const isMixed = all.some(({ source }) => source !== each.source);
  const remarks = [isMixed && each.source, flawOf(each)].filter(Boolean);
  return {
    name: remarks.length > 0 ? `${each.name} (${remarks.join(", ")})` : each.name,
    colour: all.length <= MOST_SERIES ? all.indexOf(each) : undefined,
  };
}

export function shownOf(
  shown: readonly unknown[],
  all: readonly unknown[],
  what = "cases",
): string | undefined {
  return shown.length < all.length ? `${shown.length} of the ${all.length} ${what}.` : undefined;
}
