import { streamKey, uniformAt } from "@llmkit/core";

const ROUNDS = 4;

/** A seeded permutation of 0 to `count` - 1 that stores nothing: a Feistel network, repeated until in range. */
export function shuffle(count: number, seed: number): (index: number) => number {
  const side = 2 ** Math.max(1, Math.ceil(Math.log2(count) / 2));
  const keys = Array.from({ length: ROUNDS }, (_, round) => streamKey(seed, round));
  return (index) => {
    let value = index;
    do {
      let left = Math.floor(value / side);
      let right = value - left * side;
      for (const key of keys) {
        const mixed = left ^ Math.floor(uniformAt(key, right) * side);
        left = right;
        right = mixed;
      }
      value = left * side + right;
    } while (value >= count);
    return value;
  };
}
