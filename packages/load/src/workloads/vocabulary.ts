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

/** Separates the pieces in one long text. It starts no other word, and is part of no common phrase. */
const MARK = " zero";

/** With fewer words than this, unrelated prompts would often start alike. */
const ENOUGH_WORDS = 64;

const PADDINGS = [".1", "qx", "!#"];

/** Finds a tokenizer's vocabulary in five calls, or up to eight where words take several tokens. */
export async function calibrate(encode: Encode): Promise<Vocabulary> {
  const once = await encode(`one${MARK}`);
  const mark = (await encode(`one${MARK}${MARK}`)).slice(once.length);
  const costsOf = async (pieces: string[]): Promise<number[] | undefined> => {
    const costs = gapsBetween(await encode(`one${MARK}${pieces.join(MARK)}${MARK}`), mark);
    return costs.length === pieces.length ? costs : undefined;
  };

  const costs = await costsOf(WORDS.map((word) => ` ${word}`));
  // Tokens that span words, or words that are all unknown: the server's count will show the difference.
  // A tokenizer that appends tokens to every text lands here too, and the first word then pays for them.
  if (!costs) return { ...assumedVocabulary, openerCost: (await encode(WORDS[0])).length };
  const { words, cost: wordCost } = ofEqualCost(WORDS, costs);
  // After a line break is where a chat template puts the first word.
  const bareCosts = await costsOf(words.map((word) => `\n${word}`));
  const openers = bareCosts ? ofEqualCost(words, bareCosts).words : words;
  const openerCost = (await encode(openers[0])).length;
  return { words, wordCost, openers, openerCost, padding: await findPadding(words, wordCost, costsOf) };
}

/** How many ids lie between each occurrence of `mark` and the next. */
function gapsBetween(ids: number[], mark: number[]): number[] {
  const gaps: number[] = [];
  let end: number | undefined;
  for (let at = 0; mark.length > 0 && at < ids.length; at++) {
    if (!mark.every((id, offset) => ids[at + offset] === id)) continue;
    if (end !== undefined) gaps.push(at - end);
    end = at + mark.length;
    at = end - 1;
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

async function findPadding(
  words: string[],
  wordCost: number,
  costsOf: (pieces: string[]) => Promise<number[] | undefined>,
): Promise<string> {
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
