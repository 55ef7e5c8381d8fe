// Turns a file's block hashes into ids of whole prefixes, by hashing each with the id of the prefix before it.
// Some traces hash only a block's own tokens, but a KV cache can reuse a block only after the same prefix.
// The ids have 53 bits, so among ten million of them the chance that any two collide is under 1%.
import { badRow, type RowLocation } from "./rows/row.js";

/** What a file gives for a block. */
export type BlockHash = number | string;

/** The id of the prefix before a prompt's first block. */
export const EMPTY_PREFIX = 0;

const WORD = 2 ** 32;
const HIGH_BITS = 2 ** 21 - 1;
/** The odd multipliers of MurmurHash3 and xxHash. */
const MULTIPLIERS = [0x85ebca6b, 0xc2b2ae35, 0x9e3779b1];

const asDouble = new Float64Array(1);
const asWords = new Int32Array(asDouble.buffer);

function scramble(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), MULTIPLIERS[0]);
  const twice = Math.imul(once ^ (once >>> 13), MULTIPLIERS[1]);
  return twice ^ (twice >>> 16);
}

/** Three rounds of a Feistel network over the two halves of the id and of the number. */
function absorb(id: number, value: number): number {
  asDouble[0] = value;
  let low = (id >>> 0) ^ asWords[0];
  let high = Math.floor(id / WORD) ^ scramble(asWords[1]);
  low ^= scramble(high + MULTIPLIERS[2]);
  high ^= scramble(low + MULTIPLIERS[0]);
  low ^= scramble(high + MULTIPLIERS[1]);
  return (high & HIGH_BITS) * WORD + (low >>> 0);
}

/** The id of the prefix that `hash` ends. */
export function extendPrefix(prefixId: number, hash: BlockHash): number {
  if (typeof hash === "number") return absorb(prefixId, hash);
  let id = absorb(prefixId, -hash.length - 0.5);
  for (let at = 0; at < hash.length; at++) id = absorb(id, hash.charCodeAt(at));
  return id;
}

export function prefixIdsOf(hashes: readonly BlockHash[]): number[] {
  const ids: number[] = [];
  let id = EMPTY_PREFIX;
  for (const hash of hashes) {
    id = extendPrefix(id, hash);
    ids.push(id);
  }
  return ids;
}

/** Throws unless `hashes` can be the blocks of a prompt of `inputLength` tokens. */
export function checkHashes(
  row: RowLocation,
  hashes: unknown[],
  inputLength: number,
  blockTokens: number,
): asserts hashes is BlockHash[] {
  if (!hashes.every((hash) => typeof hash === "number" || typeof hash === "string")) {
    throw badRow(row, "hash_ids must be a list of numbers or strings");
  }
  if (hashes.some((hash) => typeof hash === "number" && Math.abs(hash) > Number.MAX_SAFE_INTEGER)) {
    throw badRow(row, "a hash has lost its last digits; write hash_ids as plain integers or as strings");
  }
  // Only the last block may be partly filled.
  if ((hashes.length - 1) * blockTokens > inputLength) {
    const blocks = `${hashes.length} hash_ids of ${blockTokens} tokens`;
    throw badRow(row, `${blocks} are too many for ${inputLength} tokens; give the trace's block size`);
  }
}
