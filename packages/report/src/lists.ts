/** At most `maxCount` of the items, evenly spaced, with the first and the last among them. */
export function pickEvenly<Item>(items: Item[], maxCount: number): Item[] {
  if (items.length <= maxCount) return items;
  const lastIndex = items.length - 1;
  return Array.from({ length: maxCount }, (_, at) => items[Math.round((at * lastIndex) / (maxCount - 1))]);
}

/** The items without repeats, in the order of their first appearance. */
export function unique<Item>(items: Iterable<Item> | undefined): Item[] {
  return [...new Set(items)];
}

/** Reads a key that came from a file. It may be `constructor`, which every object inherits. */
export function getOwn<Value>(record: Record<string, Value> | undefined, key: string): Value | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}
