// How a plot names its series, how many it holds, and how it says which ones it leaves out.
import type { Case } from "@llmkit/results";
import { range } from "d3-array";
import { flawOf } from "./cases.js";
import { joinPresent } from "./format.js";
import { pickEvenly } from "./lists.js";
import type { Series } from "./outline-types.js";

/** The page has this many colours that can be told apart. */
export const COLOUR_COUNT = 8;
/** Each colour serves one solid line and one dashed line. */
export const MAX_SERIES: number = 2 * COLOUR_COUNT;
/** More series than one plot holds are shared among at most this many plots, which bounds the page's size. */
const MAX_PLOTS = 4;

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

/** Shares the items evenly among as few plots as can tell them apart. Of very many, an even sample is drawn. */
export function shareAmongPlots<Item>(items: Item[], maxPerPlot: number = MAX_SERIES): Item[][] {
  const drawn = pickEvenly(items, MAX_PLOTS * maxPerPlot);
  const perPlot = Math.ceil(drawn.length / Math.ceil(drawn.length / maxPerPlot));
  return range(0, drawn.length, perPlot || 1).map((start) => drawn.slice(start, start + perPlot));
}

/** Such as "64 of the 80 cases.", or undefined if all are drawn. */
export function subsetNote(
  drawn: readonly unknown[],
  all: readonly unknown[],
  noun = "cases",
): string | undefined {
  return drawn.length < all.length ? `${drawn.length} of the ${all.length} ${noun}.` : undefined;
}
