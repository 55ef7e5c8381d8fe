// Remembers each distinct block of a trace: which request used it last, and how many tokens it has.
// The table uses open addressing in one typed array, because a Map takes several times the memory and holds at most
// 17 million keys.
import { SizingError } from "../../error.js";

/** These fit a table of 2 GiB. */
const MAX_BLOCKS = 100_000_000;
const MAX_LOAD = 0.75;
const INITIAL_SLOTS = 2 ** 12;
const WORD = 2 ** 32;
/** 2^32 over the golden ratio. Multiplying by it spreads consecutive ids evenly (Knuth's multiplicative hashing). */
const GOLDEN_RATIO = 0x9e3779b9;

// A slot is four words. It is empty while its tokens are 0.
const ID_HIGH = 0;
const ID_LOW = 1;
const LAST_REQUEST = 2;
const TOKENS = 3;
const SLOT_WORDS = 4;

/** `seek` puts a cursor on one block, which the other members then read and write. */
export class BlockTable {
  size = 0;
  #words = new Int32Array(INITIAL_SLOTS * SLOT_WORDS);
  #high = 0;
  #low = 0;
  #slot = 0;

  /** `id` is a whole number below 2^53. */
  seek(id: number): void {
    this.#high = Math.floor(id / WORD);
    this.#low = id | 0;
    this.#slot = findSlot(this.#words, this.#high, this.#low);
  }

  /** It is 0 if no request has had the block. */
  get tokens(): number {
    return this.#words[this.#slot + TOKENS];
  }

  get lastRequest(): number {
    return this.#words[this.#slot + LAST_REQUEST];
  }

  /** The cursor is not valid afterwards. */
  store(request: number, tokens: number): void {
    const isNew = this.tokens === 0;
    this.#words[this.#slot + ID_HIGH] = this.#high;
    this.#words[this.#slot + ID_LOW] = this.#low;
    this.#words[this.#slot + LAST_REQUEST] = request;
    this.#words[this.#slot + TOKENS] = tokens;
    if (isNew) this.#countNewBlock();
  }

  #countNewBlock(): void {
    this.size++;
    if (this.size > MAX_BLOCKS) {
      const message = `the trace has over ${MAX_BLOCKS / 1e6} million distinct blocks; give a shorter part of it`;
      throw new SizingError("bad-trace", message, { option: "trace" });
    }
    if (this.size * SLOT_WORDS > MAX_LOAD * this.#words.length) this.#grow();
  }

  #grow(): void {
    const old = this.#words;
    const words = new Int32Array(2 * old.length);
    for (let from = 0; from < old.length; from += SLOT_WORDS) {
      if (old[from + TOKENS] === 0) continue;
      const to = findSlot(words, old[from + ID_HIGH], old[from + ID_LOW]);
      for (let word = 0; word < SLOT_WORDS; word++) words[to + word] = old[from + word];
    }
    this.#words = words;
  }
}

/** The first word of the slot that has the id, or of the empty one that would take it. */
function findSlot(words: Int32Array, high: number, low: number): number {
  const mask = words.length - 1;
  const hash = Math.imul(low ^ Math.imul(high, GOLDEN_RATIO), GOLDEN_RATIO);
  // The top bits of the product are the well-mixed ones.
  let slot = (hash >>> Math.clz32(mask)) & -SLOT_WORDS;
  while (words[slot + TOKENS] !== 0 && (words[slot + ID_HIGH] !== high || words[slot + ID_LOW] !== low)) {
    slot = (slot + SLOT_WORDS) & mask;
  }
  return slot;
}
