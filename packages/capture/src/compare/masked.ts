// Compares text in which secrets were masked. Two recordings may mask different words, since each was made in its
// own environment and perhaps by another release. That difference says nothing of the server.
import { isDeepStrictEqual } from "node:util";
import { escapeRegExp, MASK, Masker, type SecretSources, shellWords } from "@llmkit/core";
import type { Fact } from "../clients/kind.js";
import { type Recording, readRecordedFile } from "../recording/open.js";

/** What a mask may stand for within a word. It stops at JSON's punctuation, so that a new field still differs. */
const HIDDEN_PART = `[^\\s"',*]+`;

/** Makes a masker that also knows the secrets in both recordings' commands, which an older recording may show. */
export async function maskerFor(recordings: readonly Recording[], known: SecretSources): Promise<Masker> {
  const commands: string[] = [];
  for (const file of recordings.flatMap(({ files }) => [...files.values()])) {
    if (file.kind !== "command") continue;
    const { facts } = await readRecordedFile(file);
    for (const { value } of facts?.values() ?? []) commands.push(String(value));
  }
  return new Masker({ inherited: process.env, ...known, commands });
}

/** Whether two values differ only in what was masked. */
export function differOnlyInMasks(oldFact: Fact, newFact: Fact, masker: Masker): boolean {
  if (typeof oldFact.value !== "string" || typeof newFact.value !== "string") return false;
  const isCommand = oldFact.form === "command";
  const mask = (text: string): string => (isCommand ? masker.maskCommand(text) : masker.mask(text));
  const wordsOf = (text: string): string[] => (isCommand ? shellWords(text) : text.split(/(\s+)/));
  const oldWords = wordsOf(oldFact.value);
  const newWords = wordsOf(newFact.value);
  const maskedOldWords = wordsOf(mask(oldFact.value));
  const maskedNewWords = wordsOf(mask(newFact.value));
  if (isDeepStrictEqual(maskedOldWords, maskedNewWords)) return true;

  // A value that was masked then and is not now can no longer be known, so any value may stand in its place.
  const stayAligned = maskedOldWords.length === oldWords.length && maskedNewWords.length === newWords.length;
  const isSameWord = (index: number): boolean =>
    oldWords[index] === newWords[index] ||
    (stayAligned && maskedOldWords[index] === maskedNewWords[index]) ||
    (oldFact.form !== "verbatim" && couldHide(oldWords[index], newWords[index])) ||
    (newFact.form !== "verbatim" && couldHide(newWords[index], oldWords[index]));
  return oldWords.length === newWords.length && oldWords.every((_, index) => isSameWord(index));
}

/**
 * The names that only one side has, but that the other has under another mask. A logged error is such a name,
 * since its fact is that it is present.
 */
export function namesMaskedApart(
  oldFacts: ReadonlyMap<string, Fact>,
  newFacts: ReadonlyMap<string, Fact>,
  masker: Masker,
): Set<string> {
  const lost = [...oldFacts.keys()].filter((name) => !newFacts.has(name));
  const gained = [...newFacts.keys()].filter((name) => !oldFacts.has(name));
  const isMasked = (name: string): boolean => masker.mask(name).includes(MASK);
  const masked = new Set([...lost, ...gained].filter(isMasked));
  const paired = new Set<string>();
  for (const oldName of lost) {
    for (const newName of gained) {
      if (!masked.has(oldName) && !masked.has(newName)) continue;
      if (oldFacts.get(oldName)?.value !== newFacts.get(newName)?.value) continue;
      if (differOnlyInMasks({ value: oldName }, { value: newName }, masker)) paired.add(oldName).add(newName);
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

/** Whether `word` could be what stood under the masks of `masked`. */
function couldHide(masked: string, word: string): boolean {
  if (!masked.includes(MASK)) return false;
  if (masked === MASK) return true;
  const literals = masked.split(MASK).map(escapeRegExp);
  return new RegExp(`^${literals.join(HIDDEN_PART)}$`).test(word);
}
