// An LRU cache of one size, played block by block. It shares no code with the one-pass method that it checks.

export interface TraceRow {
  timestamp: number;
  input_length: number;
  output_length: number;
  hash_ids: number[];
}

export function traceText(rows: TraceRow[]): string {
  return rows.map((row) => JSON.stringify(row)).join("\n");
}

/** The tokens that each request finds in a cache of `capacity` tokens. */
export function plainLruHits(rows: TraceRow[], blockTokens: number, capacity: number): number[] {
  /** The tokens of each entry, the oldest first. */
  const cache = new Map<unknown, number>();
  // One iterator serves all evictions, since a new one would step over every deleted entry again.
  const oldestFirst = cache.entries();
  const blocksByPrefix = new Map<string, { id: number; longest: number }>();
  let used = 0;
  const put = (key: unknown, tokens: number): void => {
    used += tokens - (cache.get(key) ?? 0);
    cache.delete(key);
    cache.set(key, tokens);
  };

  return rows.map(({ input_length, output_length, hash_ids }) => {
    let parent = -1;
    const prompt = hash_ids.map((hash, index) => {
      const prefix = `${parent} ${hash}`;
      const block = blocksByPrefix.get(prefix) ?? { id: blocksByPrefix.size, longest: 0 };
      blocksByPrefix.set(prefix, block);
      parent = block.id;
      return { block, tokens: Math.min(blockTokens, input_length - index * blockTokens) };
    });

    let hits = 0;
    for (const { block, tokens } of prompt) {
      const held = cache.get(block);
      if (held === undefined) break;
      hits += Math.min(tokens, held);
    }

    const unhashed = Math.max(0, input_length - hash_ids.length * blockTokens);
    put({}, unhashed + Math.max(0, output_length - 1));
    for (const { block, tokens } of prompt.toReversed()) {
      block.longest = Math.max(block.longest, tokens);
      put(block, block.longest);
    }
    while (used > capacity) {
      const [oldest, tokens] = oldestFirst.next().value as [unknown, number];
      used -= tokens;
      cache.delete(oldest);
    }
    return hits;
  });
}
