// A test page starts with its 8-byte key, and the rest is a hash of the key and each word's position.
// native/content.cc computes the same, faster.

const HEADER_WORDS = 2;
/** 2^32 over the golden ratio, the step of a Weyl sequence. */
const STEP = 0x9e3779b9 | 0;

/** MurmurHash3's 32-bit finaliser, with a salt added halfway. */
function mix(value: number, salt: number): number {
  let bits = (Math.imul(value ^ (value >>> 16), 0x85ebca6b) + salt) | 0;
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}

/** Gives the word at each index of the page whose key has the halves `low` and `high`. */
function wordsOf(low: number, high: number): (index: number) => number {
  const start = mix(low, mix(high, 0));
  const salt = mix(high, start);
  return (index) => {
    if (index >= HEADER_WORDS) return mix((start + Math.imul(index, STEP)) | 0, salt);
    return (index === 0 ? low : high) | 0;
  };
}

/** The byte of a little-endian word that lies at this offset of the page. */
function byteOf(word: number, offset: number): number {
  return (word >>> (8 * (offset % 4))) & 0xff;
}

function viewOf(page: Uint8Array): DataView {
  return new DataView(page.buffer, page.byteOffset, page.length);
}

export function fillPattern(page: Uint8Array, low: number, high: number): void {
  const wordAt = wordsOf(low, high);
  const view = viewOf(page);
  const wholeWords = page.length >>> 2;
  for (let i = 0; i < wholeWords; i++) view.setInt32(4 * i, wordAt(i), true);
  for (let at = 4 * wholeWords; at < page.length; at++) page[at] = byteOf(wordAt(wholeWords), at);
}

/**
 * The offset of the first word between `start` and `end` that differs from the pattern, or -1.
 * `start` must be a multiple of 4.
 */
export function firstDifference(
  page: Uint8Array,
  low: number,
  high: number,
  start = 0,
  end = page.length,
): number {
  const wordAt = wordsOf(low, high);
  const view = viewOf(page);
  const wholeWords = end >>> 2;
  for (let i = start >>> 2; i < wholeWords; i++) {
    if (view.getInt32(4 * i, true) !== wordAt(i)) return 4 * i;
  }
  for (let at = 4 * wholeWords; at < end; at++) {
    if (page[at] !== byteOf(wordAt(wholeWords), at)) return 4 * wholeWords;
  }
  return -1;
}

/** The key that a page starts with. */
export function readKey(page: Uint8Array): { low: number; high: number } {
  const view = viewOf(page);
  return { low: view.getUint32(0, true), high: view.getUint32(4, true) };
}
