// The store's index in memory: a hash table with chaining, whose records lie in one array that is also the image of
// the index file. Each slot has a record of 32 bytes:
//   bytes  0-15  the start of the key's SHA-256
//   bytes 16-19  the page's CRC-32
//   bytes 20-23  a link to the next slot in the hash chain or the free list, which means nothing on disk
//   bytes 24-31  the time of last use, a counter stored as a double; 0 marks an empty slot
import { hash } from "node:crypto";

export const RECORD_BYTES = 32;
/** A record and its share of the hash table. */
export const BYTES_PER_KEY = RECORD_BYTES + 2;
/** Keeps the records within Node 20's largest buffer. */
export const MAX_SLOTS = 2 ** 27;

/** Stands for no slot. */
export const NO_SLOT = -1;

// Where a record's fields lie, counted in 32-bit words and in doubles.
const RECORD_WORDS = RECORD_BYTES / 4;
const DIGEST_WORDS = 4;
const CHECKSUM_WORD = 4;
const LINK_WORD = 5;
const RECORD_DOUBLES = RECORD_BYTES / 8;
const TIME_DOUBLE = 3;
/** No store counts this far, so a larger time is damage. It leaves room to count on in whole doubles. */
const MAX_TIME = 2 ** 52;

/** SHA-256, with a character for each byte. The first 16 bytes identify the key. */
export function digestOf(key: string): string {
  return hash("sha256", key, "binary");
}

function wordOf(digest: string, index: number): number {
  const byte = (at: number): number => digest.charCodeAt(4 * index + at) << (8 * at);
  return byte(0) | byte(1) | byte(2) | byte(3);
}

/** Finds a digest's slot. Memory is touched only as slots come into use, lowest first. */
export class Records {
  readonly image: ArrayBuffer;
  /** The number of keys. */
  count = 0;
  /** Slots from here on have never been used. */
  used = 0;
  readonly #words: Int32Array;
  readonly #doubles: Float64Array;
  // Links and chain heads hold a slot plus 1, so that untouched memory means none.
  readonly #heads: Int32Array;
  #firstFree = NO_SLOT;
  #clock = 0;

  constructor(readonly capacity: number) {
    this.image = new ArrayBuffer(capacity * RECORD_BYTES);
    this.#words = new Int32Array(this.image);
    this.#doubles = new Float64Array(this.image);
    this.#heads = new Int32Array(Math.ceil(capacity / 2));
  }

  /** Builds the table from the first `used` records of `image`, and empties those that are damaged or repeated. */
  rebuild(used: number): void {
    const words = this.#words;
    this.used = used;
    for (let slot = used - 1; slot >= 0; slot--) {
      const time = this.timeOf(slot);
      const at = slot * RECORD_WORDS;
      const isValid = Number.isInteger(time) && time > 0 && time < MAX_TIME;
      if (isValid && this.#lookUp(words[at], words[at + 1], words[at + 2], words[at + 3]) === NO_SLOT) {
        this.#chain(slot);
        this.#clock = Math.max(this.#clock, time);
      } else {
        words.fill(0, at, at + RECORD_WORDS);
        this.release(slot);
      }
    }
  }

  /** The slot that holds this digest, or `NO_SLOT`. */
  find(digest: string): number {
    return this.#lookUp(wordOf(digest, 0), wordOf(digest, 1), wordOf(digest, 2), wordOf(digest, 3));
  }

  /** Takes an empty slot, or gives `NO_SLOT` if there is none. */
  claim(): number {
    const slot = this.#firstFree;
    if (slot === NO_SLOT) return this.used < this.capacity ? this.used++ : NO_SLOT;
    this.#firstFree = this.#next(slot);
    return slot;
  }

  /** Makes an empty slot available to `claim`. */
  release(slot: number): void {
    this.#words[slot * RECORD_WORDS + LINK_WORD] = this.#firstFree + 1;
    this.#firstFree = slot;
  }

  put(slot: number, digest: string, checksum: number): void {
    for (let i = 0; i < DIGEST_WORDS; i++) this.#words[slot * RECORD_WORDS + i] = wordOf(digest, i);
    this.#words[slot * RECORD_WORDS + CHECKSUM_WORD] = checksum;
    this.#chain(slot);
    this.touch(slot);
  }

  /** Empties a slot that holds a key, and leaves it claimed. */
  erase(slot: number): void {
    const bucket = this.#bucket(this.#words[slot * RECORD_WORDS]);
    let previous = this.#heads[bucket] - 1;
    if (previous === slot) {
      this.#heads[bucket] = this.#next(slot) + 1;
    } else {
      while (this.#next(previous) !== slot) previous = this.#next(previous);
      this.#words[previous * RECORD_WORDS + LINK_WORD] = this.#next(slot) + 1;
    }
    this.#words.fill(0, slot * RECORD_WORDS, (slot + 1) * RECORD_WORDS);
    this.count--;
  }

  /** Makes this slot the most recently used. */
  touch(slot: number): void {
    this.#doubles[slot * RECORD_DOUBLES + TIME_DOUBLE] = ++this.#clock;
  }

  timeOf(slot: number): number {
    return this.#doubles[slot * RECORD_DOUBLES + TIME_DOUBLE];
  }

  checksumOf(slot: number): number {
    return this.#words[slot * RECORD_WORDS + CHECKSUM_WORD] >>> 0;
  }

  /** Finds the slot whose digest starts with these four words. */
  #lookUp(a: number, b: number, c: number, d: number): number {
    const words = this.#words;
    for (let slot = this.#heads[this.#bucket(a)] - 1; slot !== NO_SLOT; slot = this.#next(slot)) {
      const at = slot * RECORD_WORDS;
      if (words[at] === a && words[at + 1] === b && words[at + 2] === c && words[at + 3] === d) return slot;
    }
    return NO_SLOT;
  }

  #chain(slot: number): void {
    const bucket = this.#bucket(this.#words[slot * RECORD_WORDS]);
    this.#words[slot * RECORD_WORDS + LINK_WORD] = this.#heads[bucket];
    this.#heads[bucket] = slot + 1;
    this.count++;
  }

  #bucket(word: number): number {
    return (word >>> 0) % this.#heads.length;
  }

  #next(slot: number): number {
    return this.#words[slot * RECORD_WORDS + LINK_WORD] - 1;
  }
}
