// How a plot names its series, and says which ones it leaves out.
import type { Case } from "@llmkit/results";
import { flawOf } from "./cases.js";
import { joinPresent } from "./format.js";
import type { Series } from "./outline-types.js";

/** The page has this many colours that can be told apart. */
export const MAX_SERIES = 8;

/**
 * A case's name says if it is flawed, and gives its source if another case has a different one.
 * Where there are enough colours, each case keeps the same colour in every plot.
 */
export function legendOf(each: Case, all: readonly Case[]): Pick<Series, "name" | "colourIndex"> {
  const hasMixedSources = all.some(({ source }) => source !== each.source);
  const remarks = joinPresent([hasMixedSources && each.source, flawOf(each)], ", ");
  return {
    name: remarks ? `${each.name} (${remarks})` : each.name,
    colourIndex: all.length <= MAX_SERIES ? all.indexOf(each) : undefined,
  };
}

/** Such as "8 of the 20 cases.", or undefined if all are drawn. */
export function subsetNote(
  drawn: readonly unknown[],
  all: readonly unknown[],
  noun = "cases",
): string | undefined {
  return drawn.length < all.length ? `${drawn.length} of the ${all.length} ${noun}.` : undefined;
}
