// One record for each slot, in a typed array that is also the image of the index file:
// bytes 0-15 the key's digest, 16-19 the page's CRC-32, 20-23 a link that means nothing on disk,
// and 24-31 the time of last use, a counter as a double. A slot whose time is 0 is empty.
import { hash } from "node:crypto";

export const RECORD_BYTES = 32;
/** A record and its share of the hash table. */
export const BYTES_PER_KEY = RECORD_BYTES + 2;
/** Keeps the records within Node 20's largest buffer. */
export const MAX_SLOTS = 2 ** 27;

const WORDS = 8;
const CHECKSUM = 4;
const LINK = 5;
const NONE = -1;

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
  count = 0;
  /** Slots from here on have never been used. */
  used = 0;
  readonly #words: Int32Array;
  readonly #doubles: Float64Array;
  // Links and chain heads hold a slot plus 1, so that untouched memory means none.
  readonly #heads: Int32Array;
  #firstFree = NONE;
  #clock = 0;

  constructor(readonly capacity: number) {
    this.image = new ArrayBuffer(capacity * RECORD_BYTES);
    this.#words = new Int32Array(this.image);
    this.#doubles = new Float64Array(this.image);
    this.#heads = new Int32Array(Math.ceil(capacity / 2));
  }

  /** Builds the table from the first `used` records of `image`, and empties those that make no sense. */
  rebuild(used: number): void {
    this.used = used;
    for (let slot = used - 1; slot >= 0; slot--) {
      const time = this.timeOf(slot);
      const [at, words] = [slot * WORDS, this.#words];
      const sound = Number.isInteger(time) && time > 0 && time < 2 ** 52;
      if (sound && this.#lookUp(words[at], words[at + 1], words[at + 2], words[at + 3]) === NONE) {
        this.#chain(slot);
        this.#clock = Math.max(this.#clock, time);
      } else {
        words.fill(0, at, at + WORDS);
        this.release(slot);
      }
    }
  }

  /** The slot, or -1. */
  find(digest: string): number {
    return this.#lookUp(wordOf(digest, 0), wordOf(digest, 1), wordOf(digest, 2), wordOf(digest, 3));
  }

  /** An empty slot, or -1. */
  claim(): number {
    const slot = this.#firstFree;
    if (slot === NONE) return this.used < this.capacity ? this.used++ : NONE;
    this.#firstFree = this.#next(slot);
    return slot;
  }

  /** Makes an empty slot available to `claim`. */
  release(slot: number): void {
    this.#words[slot * WORDS + LINK] = this.#firstFree + 1;
    this.#firstFree = slot;
  }

  put(slot: number, digest: string, checksum: number): void {
    for (let i = 0; i < CHECKSUM; i++) this.#words[slot * WORDS + i] = wordOf(digest, i);
    this.#words[slot * WORDS + CHECKSUM] = checksum;
    this.#chain(slot);
    this.touch(slot);
  }

  /** Empties a slot that holds a key, and leaves it claimed. */
  erase(slot: number): void {
    const bucket = this.#bucket(this.#words[slot * WORDS]);
    let before = this.#heads[bucket] - 1;
    if (before === slot) this.#heads[bucket] = this.#next(slot) + 1;
    else {
      while (this.#next(before) !== slot) before = this.#next(before);
      this.#words[before * WORDS + LINK] = this.#next(slot) + 1;
    }
    this.#words.fill(0, slot * WORDS, (slot + 1) * WORDS);
    this.count--;
  }

  touch(slot: number): void {
    this.#doubles[slot * 4 + 3] = ++this.#clock;
  }

  timeOf(slot: number): number {
    return this.#doubles[slot * 4 + 3];
  }

  checksumOf(slot: number): number {
    return this.#words[slot * WORDS + CHECKSUM] >>> 0;
  }

  #lookUp(a: number, b: number, c: number, d: number): number {
    const words = this.#words;
    for (let slot = this.#heads[this.#bucket(a)] - 1; slot !== NONE; slot = this.#next(slot)) {
      const at = slot * WORDS;
      if (words[at] === a && words[at + 1] === b && words[at + 2] === c && words[at + 3] === d) return slot;
    }
    return NONE;
  }

  #chain(slot: number): void {
    const bucket = this.#bucket(this.#words[slot * WORDS]);
    this.#words[slot * WORDS + LINK] = this.#heads[bucket];
    this.#heads[bucket] = slot + 1;
    this.count++;
  }

  #bucket(word: number): number {
    return (word >>> 0) % this.#heads.length;
  }

  #next(slot: number): number {
    return this.#words[slot * WORDS + LINK] - 1;
  }
}
