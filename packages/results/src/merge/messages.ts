// Names ranks in messages, at a length that stays readable when there are a thousand of them.
import { formatRanges, groupBy } from "@llmkit/core";
import type { Rank } from "./types.js";

const MAX_LISTED_ITEMS = 5;
const MAX_LISTED_RANGES = 10;

/** Such as "rank 3" or "ranks 0-2,7". */
export function nameRanks(numbers: readonly number[]): string {
  const noun = numbers.length === 1 ? "rank" : "ranks";
  const ranges = formatRanges(numbers.toSorted((a, b) => a - b)).split(",");
  const rest = ranges.length > MAX_LISTED_RANGES ? `... (${numbers.length} in all)` : "";
  return `${noun} ${ranges.slice(0, MAX_LISTED_RANGES).join(",")}${rest}`;
}

/** Such as "ranks 0-1 (node0, node1)". */
export function nameWithHosts(ranks: readonly Pick<Rank, "rank" | "host">[]): string {
  const hosts = new Set(ranks.map(({ host }) => host));
  return `${nameRanks(ranks.map(({ rank }) => rank))} (${listFirstFew([...hosts])})`;
}

export function listFirstFew(items: readonly string[], separator = ", "): string {
  const rest = items.length > MAX_LISTED_ITEMS ? ` and ${items.length - MAX_LISTED_ITEMS} more` : "";
  return items.slice(0, MAX_LISTED_ITEMS).join(separator) + rest;
}

/** Groups the items by their key, the largest group first. */
export function groupsBySize<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): Item[][] {
  return groupBy(items, keyOf).sort((a, b) => b.length - a.length);
}

/** Such as `the kernel is "6.1", but "6.8" on rank 3 (node3)`. Gives undefined if every rank has the same value. */
export function describeDifference(
  subject: string,
  values: readonly { rank: Rank; value: unknown }[],
): string | undefined {
  const [usual, ...others] = groupsBySize(values, ({ value }) => value);
  if (others.length === 0) return undefined;
  const exceptions = others.map((group) => {
    const ranks = group.map(({ rank }) => rank);
    return `${formatValue(group[0].value)} on ${nameWithHosts(ranks)}`;
  });
  return `${subject} is ${formatValue(usual[0].value)}, but ${listFirstFew(exceptions)}`;
}

function formatValue(value: unknown): string {
  return JSON.stringify(value) ?? "absent";
}
