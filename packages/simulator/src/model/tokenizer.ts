// Every id has a made-up word: the id plus one, written in bijective base 80 with syllables as digits.
// Other words hash to an id. So ids survive decoding and encoding, with no vocabulary to load.
const CONSONANTS = "bdfghjklmnprstvz";
const VOWELS = "aeiou";
const BASE = CONSONANTS.length * VOWELS.length;

export const MAX_TOKEN_ID = 2 ** 31 - 1;

// The constants of the 32-bit FNV-1a hash.
const FNV_OFFSET = 0x811c9dc5;
const FNV_PRIME = 0x01000193;

/** 2³² divided by the golden ratio, as in Fibonacci hashing. */
const GOLDEN_RATIO = 0x9e3779b1;

const TAB = 9;
const CARRIAGE_RETURN = 13;
const SPACE = 32;
/** The first whitespace character outside ASCII. */
const NO_BREAK_SPACE = 0xa0;

/** For each ASCII code, its position among `letters`, or -1. */
function digitsOf(letters: string): Int8Array {
  return Int8Array.from({ length: 128 }, (_, code) => letters.indexOf(String.fromCharCode(code)));
}
const consonantDigits = digitsOf(CONSONANTS);
const vowelDigits = digitsOf(VOWELS);

function isSpace(code: number): boolean {
  if (code < NO_BREAK_SPACE) return code === SPACE || (code >= TAB && code <= CARRIAGE_RETURN);
  return /\s/.test(String.fromCharCode(code));
}

function idOf(text: string, start: number, end: number): number {
  let value = 0;
  let at = start;
  for (; at + 1 < end; at += 2) {
    const consonant = consonantDigits[text.charCodeAt(at)];
    const vowel = vowelDigits[text.charCodeAt(at + 1)];
    if (!(consonant >= 0 && vowel >= 0)) break;
    value = value * BASE + consonant * VOWELS.length + vowel + 1;
  }
  if (at === end && value - 1 <= MAX_TOKEN_ID) return value - 1;

  let hash = FNV_OFFSET;
  for (at = start; at < end; at++) hash = Math.imul(hash ^ text.charCodeAt(at), FNV_PRIME);
  return hash >>> 1;
}

/** One token for each whitespace-separated word, appended to `ids`. */
export function tokenize(text: string, ids: number[] = []): number[] {
  let start = 0;
  for (let at = 0; at <= text.length; at++) {
    if (at < text.length && !isSpace(text.charCodeAt(at))) continue;
    if (at > start) ids.push(idOf(text, start, at));
    start = at + 1;
  }
  return ids;
}

export function wordOf(id: number): string {
  let word = "";
  for (let rest = id + 1; rest > 0; rest = Math.floor((rest - 1) / BASE)) {
    const digit = (rest - 1) % BASE;
    word = CONSONANTS[Math.floor(digit / VOWELS.length)] + VOWELS[digit % VOWELS.length] + word;
  }
  return word;
}

export function detokenize(ids: readonly number[]): string {
  return ids.map(wordOf).join(" ");
}

/** Folds `value` into a 32-bit hash. */
export function mix(state: number, value: number): number {
  const product = Math.imul(state ^ value, GOLDEN_RATIO);
  return product ^ (product >>> 15);
}

/** Output depends on the prompt alone, as greedy sampling does. Words have four letters, like an average token. */
export function outputId(promptHash: number, position: number): number {
  return BASE + ((mix(mix(promptHash, position), 1) >>> 0) % BASE ** 2);
}
