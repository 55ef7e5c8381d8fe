/** The first item for each key, in the order given. Keys are compared as a `Set` compares them. */
export function uniqueBy<Item>(
  items: readonly Item[],
  keyOf: (item: Item, index: number) => unknown,
): Item[] {
  const firstByKey = new Map<unknown, Item>();
  for (const [index, item] of items.entries()) {
    const key = keyOf(item, index);
    if (!firstByKey.has(key)) firstByKey.set(key, item);
  }
  return [...firstByKey.values()];
}
