// Compares text in which secrets were masked. Two recordings may mask different words, since each was made in its
// own environment and perhaps by another release. That difference says nothing of the server.
import { escapeRegExp, MASK, Masker, type SecretSources, shellWords } from "@llmkit/core";
import type { Fact } from "../clients/kind.js";
import { type Recording, readFacts } from "../recording/open.js";

/** What a mask may stand for within a word. It stops at JSON's punctuation, so that a new field still differs. */
const HIDDEN_PART = `[^\\s"',*]+`;

/** Knows the secrets in both recordings' commands, which an older recording may show. */
export async function maskerFor(recordings: readonly Recording[], known: SecretSources): Promise<Masker> {
  const commands: string[] = [];
  for (const file of recordings.flatMap(({ files }) => [...files.values()])) {
    if (file.kind !== "command") continue;
    const { facts = [] } = await readFacts(file);
    commands.push(...facts.map(([, { value }]) => String(value)));
  }
  return new Masker({ inherited: process.env, ...known, commands });
}

/** Whether two values differ only in what was masked. */
export function differOnlyInMasks(was: Fact, is: Fact, masker: Masker): boolean {
  if (typeof was.value !== "string" || typeof is.value !== "string") return false;
  const isCommand = was.form === "command";
  const mask = (text: string): string => (isCommand ? masker.maskCommand(text) : masker.mask(text));
  const wordsOf = (text: string): string[] => (isCommand ? shellWords(text) : text.split(/(\s+)/));
  const olds = wordsOf(was.value);
  const news = wordsOf(is.value);
  const maskedOlds = wordsOf(mask(was.value));
  const maskedNews = wordsOf(mask(is.value));
  if (maskedOlds.length === maskedNews.length && maskedOlds.every((word, at) => word === maskedNews[at]))
    return true;

  // A value that was masked then and is not now can no longer be known, so any value may stand in its place.
  const stayAligned = maskedOlds.length === olds.length && maskedNews.length === news.length;
  const isSameWord = (at: number): boolean =>
    olds[at] === news[at] ||
    (stayAligned && maskedOlds[at] === maskedNews[at]) ||
    (was.form !== "verbatim" && couldHide(olds[at], news[at])) ||
    (is.form !== "verbatim" && couldHide(news[at], olds[at]));
  return olds.length === news.length && olds.every((_, at) => isSameWord(at));
}

/**
 * The names that only one side has, but that the other has under another mask. A logged error is such a name,
 * since its fact is that it is present.
 */
export function namesMaskedApart(
  olds: ReadonlyMap<string, Fact>,
  news: ReadonlyMap<string, Fact>,
  masker: Masker,
): Set<string> {
  const lost = [...olds.keys()].filter((name) => !news.has(name));
  const gained = [...news.keys()].filter((name) => !olds.has(name));
  const isMasked = (name: string): boolean => masker.mask(name).includes(MASK);
  const masked = new Set([...lost, ...gained].filter(isMasked));
  const paired = new Set<string>();
  for (const was of lost) {
    for (const is of gained) {
      if (!masked.has(was) && !masked.has(is)) continue;
      if (olds.get(was)?.value !== news.get(is)?.value) continue;
      if (differOnlyInMasks({ value: was }, { value: is }, masker)) paired.add(was).add(is);
    }
  }
  return paired;
}

/** Whether a recorded command holds something that would be masked today. */
export function showsSecret({ value, form }: Fact, masker: Masker): boolean {
  if (form !== "command") return false;
  const command = String(value);
  return masker.maskCommand(command).split(MASK).length > command.split(MASK).length;
}

function couldHide(masked: string, word: string): boolean {
  if (!masked.includes(MASK)) return false;
  if (masked === MASK) return true;
  const literals = masked.split(MASK).map(escapeRegExp);
  return new RegExp(`^${literals.join(HIDDEN_PART)}$`).test(word);
}
