import { streamKey, uniformAt } from "@llmkit/core";

const FEISTEL_ROUNDS = 4;

/**
 * A seeded permutation of 0 to `count` - 1 that stores nothing, so a file may have billions of pages.
 * A Feistel network permutes the numbers below the next power of 4, and a result that is out of range goes through
 * the network again until it is in range (cycle walking).
 */
export function shuffle(count: number, seed: number): (index: number) => number {
  const halfRange = 2 ** Math.max(1, Math.ceil(Math.log2(count) / 2));
  const keys = Array.from({ length: FEISTEL_ROUNDS }, (_, round) => streamKey(seed, round));
  return (index) => {
    let value = index;
    do {
      let left = Math.floor(value / halfRange);
      let right = value - left * halfRange;
      for (const key of keys) {
        const mixed = left ^ Math.floor(uniformAt(key, right) * halfRange);
        left = right;
        right = mixed;
      }
      value = left * halfRange + right;
    } while (value >= count);
    return value;
  };
}
