// Ranks in messages, at a length that stays readable for a thousand of them.
import { formatRanges, groupBy } from "@llmkit/core";
import type { Rank } from "./gather.js";

const SHOWN = 5;

export function nameRanks(numbers: readonly number[]): string {
  const ranges = formatRanges(numbers.toSorted((a, b) => a - b)).split(",");
  const rest = ranges.length > 2 * SHOWN ? `... (${numbers.length} in all)` : "";
  return `${numbers.length === 1 ? "rank" : "ranks"} ${ranges.slice(0, 2 * SHOWN).join()}${rest}`;
}

export function nameWithHosts(ranks: readonly Pick<Rank, "rank" | "host">[]): string {
  return `${nameRanks(ranks.map(({ rank }) => rank))} (${someOf([...new Set(ranks.map(({ host }) => host))])})`;
}

export function someOf(items: readonly string[], separator = ", "): string {
  const rest = items.length > SHOWN ? ` and ${items.length - SHOWN} more` : "";
  return items.slice(0, SHOWN).join(separator) + rest;
}

export function largestFirst<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): Item[][] {
  return groupBy(items, keyOf).sort((a, b) => b.length - a.length);
}

/** Undefined if every rank has the same. */
export function describeUnlike<Item>(
  fact: string,
  items: readonly Item[],
  read: (item: Item) => [rank: Rank, value: unknown],
): string | undefined {
  const [usual, ...others] = largestFirst(items, (item) => read(item)[1]);
  if (others.length === 0) return undefined;
  const shown = ([item]: Item[]): string => JSON.stringify(read(item)[1]) ?? "absent";
  const odd = others.map(
    (group) => `${shown(group)} on ${nameWithHosts(group.map((item) => read(item)[0]))}`,
  );
  return `${fact} is ${shown(usual)}, but ${someOf(odd)}`;
}
