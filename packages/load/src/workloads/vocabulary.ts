// Finds words whose cost in tokens is known for a tokenizer, in a few calls, since each call may be an HTTP request.
//
// All candidate words go into one text, with a separator word between them. The number of ids between two separators
// is then the cost of the word between them, and the words of one equal cost are kept.
import { WORDS } from "./words.js";

/** Pieces of text whose token counts add up, so that a prompt's length is known without encoding it. */
export interface Vocabulary {
  /** Words that cost `wordCost` tokens each, with a space before them. */
  words: readonly string[];
  wordCost: number;
  /** Words that cost `openerCost` at the start. A prompt has no space there, since chat templates trim it. */
  openers: readonly string[];
  openerCost: number;
  /** Characters that add one token each to the end of a word: `wordCost - 1` of them, where such exist. */
  padding: string;
}

/** What holds for common tokenizers. */
export const assumedVocabulary: Vocabulary = {
  words: WORDS,
  wordCost: 1,
  openers: WORDS,
  openerCost: 1,
  padding: "",
};

type Encode = (text: string) => Promise<number[]>;
/** Gives each piece's cost in tokens, or undefined if the separators between them cannot be found again. */
type CostsOf = (pieces: string[]) => Promise<number[] | undefined>;

/** Separates the pieces in one long text. It starts no other word, and is part of no common phrase. */
const SEPARATOR = " zero";

/** With fewer words than this, unrelated prompts would often start alike. */
const ENOUGH_WORDS = 64;

/** Pairs of characters that tokenizers seldom join, with each other or with the end of a word. */
const PADDINGS = [".1", "qx", "!#"];

/** Finds a tokenizer's vocabulary in five calls, or up to eight where words take several tokens. */
export async function calibrate(encode: Encode): Promise<Vocabulary> {
  const withOneSeparator = await encode(`one${SEPARATOR}`);
  const withTwoSeparators = await encode(`one${SEPARATOR}${SEPARATOR}`);
  const separatorIds = withTwoSeparators.slice(withOneSeparator.length);
  const costsOf: CostsOf = async (pieces) => {
    const ids = await encode(`one${SEPARATOR}${pieces.join(SEPARATOR)}${SEPARATOR}`);
    const costs = gapsBetween(ids, separatorIds);
    return costs.length === pieces.length ? costs : undefined;
  };

  const costs = await costsOf(WORDS.map((word) => ` ${word}`));
  // There are no costs if tokens span words, or if the words are all unknown. The server's count will then show the
  // difference. There are none either if the tokenizer appends tokens to every text, and the first word pays for those.
  if (!costs) return { ...assumedVocabulary, openerCost: (await encode(WORDS[0])).length };
  const { words, cost: wordCost } = ofEqualCost(WORDS, costs);
  // A chat template puts the first word after a line break.
  const bareCosts = await costsOf(words.map((word) => `\n${word}`));
  const openers = bareCosts ? ofEqualCost(words, bareCosts).words : words;
  const openerCost = (await encode(openers[0])).length;
  return { words, wordCost, openers, openerCost, padding: await findPadding(words, wordCost, costsOf) };
}

/** How many ids lie between each occurrence of `separator` and the next. */
function gapsBetween(ids: number[], separator: number[]): number[] {
  if (separator.length === 0) return [];
  const gaps: number[] = [];
  let previousEnd: number | undefined;
  let at = 0;
  while (at < ids.length) {
    if (!separator.every((id, offset) => ids[at + offset] === id)) {
      at++;
      continue;
    }
    if (previousEnd !== undefined) gaps.push(at - previousEnd);
    at += separator.length;
    previousEnd = at;
  }
  return gaps;
}

/** The cheapest group of equal cost that is large enough, or else the largest. */
function ofEqualCost(words: readonly string[], costs: number[]): { words: string[]; cost: number } {
  const groups = [...new Set(costs)]
    .sort((a, b) => a - b)
    .map((cost) => ({ cost, words: words.filter((_, i) => costs[i] === cost) }));
  return (
    groups.find((group) => group.words.length >= ENOUGH_WORDS) ??
    groups.reduce((largest, group) => (group.words.length > largest.words.length ? group : largest))
  );
}

async function findPadding(words: string[], wordCost: number, costsOf: CostsOf): Promise<string> {
  if (wordCost === 1) return "";
  for (const pair of PADDINGS) {
    const padding = pair.repeat(wordCost).slice(0, wordCost - 1);
    // Every word is tried, since a tokenizer may join some endings with the padding.
    const extras = words.map((_, i) => 1 + (i % padding.length));
    const costs = await costsOf(words.map((word, i) => ` ${word}${padding.slice(0, extras[i])}`));
    if (costs?.every((cost, i) => cost === wordCost + extras[i])) return padding;
  }
  return "";
}
