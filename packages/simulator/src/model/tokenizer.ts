// Every id has a made-up word: the id plus one, written in bijective base 80 with syllables as digits.
// Other words hash to an id. So ids survive decoding and encoding, with no vocabulary to load.
const CONSONANTS = "bdfghjklmnprstvz";
const VOWELS = "aeiou";
const BASE = CONSONANTS.length * VOWELS.length;

export const MAX_TOKEN_ID = 2 ** 31 - 1;

function digitsOf(letters: string): Int8Array {
  return Int8Array.from({ length: 128 }, (_, code) => letters.indexOf(String.fromCharCode(code)));
}
const consonantDigits = digitsOf(CONSONANTS);
const vowelDigits = digitsOf(VOWELS);

function isSpace(code: number): boolean {
  if (code < 0xa0) return code === 32 || (code >= 9 && code <= 13);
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

  let hash = 0x811c9dc5;
  for (at = start; at < end; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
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

export function mix(state: number, value: number): number {
  const product = Math.imul(state ^ value, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** Output depends on the prompt alone, as greedy sampling does. Words have four letters, like an average token. */
export function outputId(promptHash: number, position: number): number {
  return BASE + ((mix(mix(promptHash, position), 1) >>> 0) % BASE ** 2);
}
