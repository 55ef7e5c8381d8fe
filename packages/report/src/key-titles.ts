// The words for the keys of a case's params and settings, which programs read as `maxConcurrency`.
import { inSentence, titleOf } from "./format.js";
import { getOwn } from "./lists.js";

/** The keys whose own words would not say what they are. */
const KEY_TITLES: Record<string, string> = {
  maxConcurrency: "Concurrency",
  isl: "Input length",
  osl: "Output length",
  randomInputLen: "Input length",
  randomOutputLen: "Output length",
  pageBytes: "Page size",
  numjobs: "Jobs",
  maxLoadMs: "Load time limit",
  speedUp: "Speed-up",
  topK: "Experts per token",
  ignoreEos: "Ignore EOS",
  url: "URL",
};

const UNITS: [key: RegExp, unit: string][] = [
  [/[a-z]Ms$/, "ms"],
  [/[a-z](?<!Per)S$/, "s"],
  [/^requestRate$/, "requests/s"],
  [/^[io]sl$|[a-z]Len$/, "tokens"],
];

/** `maxConcurrency` is "Concurrency", `numThreads` is "Threads", and `gspQuestionLen` is "Shared prefix question length". */
export function keyTitle(key: string): string {
  // A path to a nested value, such as `packages.@llmkit/load`, is easier to read as it is.
  if (key.includes(".")) return key;
  const spelledOut = key
    .replace(/^num(?=[A-Z])/, "")
    .replace(/^gsp(?=[A-Z])/, "sharedPrefix")
    .replace(/(?<=[a-z])Len$/, "Length");
  return getOwn(KEY_TITLES, key) ?? titleOf(inSentence(spelledOut));
}

export function keyTitleWithUnit(key: string): string {
  const unit = UNITS.find(([pattern]) => pattern.test(key))?.[1];
  return unit ? `${keyTitle(key)} (${unit})` : keyTitle(key);
}

/** A key as it is written inside a label or a sentence. A key of one word, such as `model`, stays as it is. */
export function keyInWords(key: string): string {
  return /[a-z][A-Z]|_/.test(key) ? inSentence(keyTitle(key)) : key;
}
