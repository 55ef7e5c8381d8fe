// Remembers each distinct block of a trace: which request used it last, and how many tokens it has.
//
// A block's KV depends on all that came before it, so a block is known by a 64-bit fingerprint of its whole prefix, as
// in an engine. Among ten million blocks, two share a fingerprint once in 400,000 traces. The table uses open addressing
// in one typed array, because a Map takes several times the memory and holds at most 17 million keys.
import { SizingError } from "../../error.js";

export type BlockHash = number | string;

/** These fit a table of 2 GiB. */
const MAX_BLOCKS = 100_000_000;
const MAX_LOAD = 0.75;
const INITIAL_SLOTS = 2 ** 12;

// A slot is four words. It is empty while its tokens are 0.
const HIGH = 0;
const LOW = 1;
const LAST_REQUEST = 2;
const TOKENS = 3;
const SLOT_WORDS = 4;

/** Keeps the fingerprint of the hash 0 away from that of the empty prefix. It is 2^32 over the golden ratio. */
const ROUND_CONSTANT = 0x9e3779b9;

const numberBits = new Float64Array(1);
const numberWords = new Int32Array(numberBits.buffer);

/** A cursor moves along one prompt: `startPrompt`, then `advance` and `store` for each of its blocks. */
export class BlockTable {
  #words = new Int32Array(INITIAL_SLOTS * SLOT_WORDS);
  #blocks = 0;
  #high = 0;
  #low = 0;
  #slot = 0;

  get size(): number {
    return this.#blocks;
  }

  startPrompt(): void {
    this.#high = 0;
    this.#low = 0;
  }

  advance(hash: BlockHash): void {
    if (typeof hash === "number") {
      numberBits[0] = hash;
      this.#absorb(numberWords[0], numberWords[1]);
    } else {
      for (let at = 0; at < hash.length; at++) this.#absorb(hash.charCodeAt(at), hash.length);
    }
    this.#slot = findSlot(this.#words, this.#high, this.#low);
  }

  /** The tokens of the block at the cursor, or 0 if no request has had it. */
  get tokens(): number {
    return this.#words[this.#slot + TOKENS];
  }

  get lastRequest(): number {
    return this.#words[this.#slot + LAST_REQUEST];
  }

  store(request: number, tokens: number): void {
    const isNew = this.tokens === 0;
    this.#words[this.#slot + HIGH] = this.#high;
    this.#words[this.#slot + LOW] = this.#low;
    this.#words[this.#slot + LAST_REQUEST] = request;
    this.#words[this.#slot + TOKENS] = tokens;
    if (isNew) this.#countNewBlock();
  }

  /** Four Feistel rounds, so that two prefixes that differ stay different when the same words follow. */
  #absorb(first: number, second: number): void {
    let high = this.#high ^ first;
    let low = this.#low ^ second;
    high ^= mix(low + ROUND_CONSTANT);
    low ^= mix(high + ROUND_CONSTANT);
    high ^= mix(low - ROUND_CONSTANT);
    low ^= mix(high - ROUND_CONSTANT);
    this.#high = high;
    this.#low = low;
  }

  #countNewBlock(): void {
    this.#blocks++;
    if (this.#blocks > MAX_BLOCKS) {
      const message = `the trace has over ${MAX_BLOCKS / 1e6} million distinct blocks; give a shorter part of it`;
      throw new SizingError("bad-trace", message, { option: "trace" });
    }
    if (this.#blocks * SLOT_WORDS > MAX_LOAD * this.#words.length) this.#grow();
  }

  #grow(): void {
    const old = this.#words;
    const words = new Int32Array(2 * old.length);
    for (let from = 0; from < old.length; from += SLOT_WORDS) {
      if (old[from + TOKENS] === 0) continue;
      const to = findSlot(words, old[from + HIGH], old[from + LOW]);
      for (let word = 0; word < SLOT_WORDS; word++) words[to + word] = old[from + word];
    }
    this.#words = words;
  }
}

/** The first word of the slot that has the fingerprint, or of the empty one that would take it. */
function findSlot(words: Int32Array, high: number, low: number): number {
  const mask = words.length - 1;
  let slot = Math.imul(low, SLOT_WORDS) & mask;
  while (words[slot + TOKENS] !== 0 && (words[slot + HIGH] !== high || words[slot + LOW] !== low)) {
    slot = (slot + SLOT_WORDS) & mask;
  }
  return slot;
}

/** MurmurHash3's finaliser. */
function mix(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}
