import { formatFigure } from "../format.js";
import type { Fact, Tile } from "../outline-types.js";

/** Formats the values, and leaves out the tiles that have none. */
export function numberTiles(tiles: (Omit<Tile, "value"> & { value: number | undefined })[]): Tile[] {
  return tiles.flatMap(({ value, ...tile }) =>
    value === undefined ? [] : { ...tile, value: formatFigure(value) },
  );
}

/** Makes a fact of each label that has a text, so that an optional one can be written as `condition && text`. */
export function presentFacts(textByLabel: Record<string, string | false | undefined>): Fact[] {
  return Object.entries(textByLabel).flatMap(([label, text]) => (text ? { label, text } : []));
}
