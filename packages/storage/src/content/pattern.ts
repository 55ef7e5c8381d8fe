// A test page starts with its 8-byte key, and the rest is a hash of the key and each word's position.
// native/content.cc computes the same, faster.

const HEADER_WORDS = 2;
const STEP = 0x9e3779b9 | 0;

function mix(value: number, salt: number): number {
  let bits = (Math.imul(value ^ (value >>> 16), 0x85ebca6b) + salt) | 0;
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}

/** The little-endian word at each index of the page whose key is `low`, `high`. */
function wordsOf(low: number, high: number): (index: number) => number {
  const start = mix(low, mix(high, 0));
  const salt = mix(high, start);
  return (index) =>
    index < HEADER_WORDS ? (index === 0 ? low : high) | 0 : mix((start + Math.imul(index, STEP)) | 0, salt);
}

function viewOf(page: Uint8Array): DataView {
  return new DataView(page.buffer, page.byteOffset, page.length);
}

export function fillPattern(page: Uint8Array, low: number, high: number): void {
  const [wordAt, view, count] = [wordsOf(low, high), viewOf(page), page.length >>> 2];
  for (let i = 0; i < count; i++) view.setInt32(4 * i, wordAt(i), true);
  for (let at = 4 * count; at < page.length; at++) page[at] = wordAt(count) >>> (8 * (at & 3));
}

/** Where the first word from `start` to `end` that differs from the pattern begins, or -1. `start` is a word's. */
export function firstDifference(
  page: Uint8Array,
  low: number,
  high: number,
  start = 0,
  end = page.length,
): number {
  const [wordAt, view, count] = [wordsOf(low, high), viewOf(page), end >>> 2];
  for (let i = start >>> 2; i < count; i++) if (view.getInt32(4 * i, true) !== wordAt(i)) return 4 * i;
  for (let at = 4 * count; at < end; at++) {
    if (page[at] !== ((wordAt(count) >>> (8 * (at & 3))) & 255)) return 4 * count;
  }
  return -1;
}

/** The key that a page starts with. */
export function keyOf(page: Uint8Array): [low: number, high: number] {
  return [viewOf(page).getUint32(0, true), viewOf(page).getUint32(4, true)];
}
