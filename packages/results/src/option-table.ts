// The options of `compare` and `merge`. --help loads this file, so it imports nothing heavy.
import { decimal, listOf, option, type ValueType, word } from "@llmkit/core";

/**
 * A program gives a share, such as 0.05, and a flag gives a percentage, such as 5%.
 * `range` ends the sentence "it must be …".
 */
function percentage(range: string, isInRange: (share: number) => boolean): ValueType<number> {
  const number = decimal();
  return {
    ...number,
    placeholder: "percent",
    expects: "a percentage, such as 5% or 0.5%",
    range,
    parse(text) {
      const percent = number.parse(text.replace(/%\s*$/, ""));
      if (percent === undefined) return undefined;
      // A bare 0.05 could mean 5% or 0.05%, so a fraction needs its percent sign.
      if (percent > 0 && percent < 1 && !text.includes("%")) return undefined;
      return withoutRoundingNoise(percent / 100);
    },
    findProblem: (given) => (typeof given === "number" && isInRange(given) ? undefined : `must be ${range}`),
    format: (share) => `${withoutRoundingNoise(100 * share)}%`,
  };
}

/** Turns 7.000000000000001, which is 100 times 0.07, into 7. */
function withoutRoundingNoise(value: number): number {
  return Number(value.toPrecision(12));
}

export const compareOptions = {
  tolerance: option({
    type: percentage("from 0% to under 100%", (share) => share >= 0 && share < 1),
    help: "The largest change that counts as the same",
    default: 0.05,
  }),
  confidence: option({
    type: percentage("from 50% to 99.99%", (share) => share >= 0.5 && share <= 0.9999),
    help: "The confidence of a worse verdict, over all deciding metrics together",
    default: 0.95,
  }),
  metrics: option({
    type: listOf(word, { isRepeatable: true }),
    flag: "metric",
    help: "The metrics that decide the verdict. Failures always count",
    defaultText: "the primary metrics, the tails and goodput",
  }),
  ignoreParams: option({
    type: listOf(word, { minLength: 0, isRepeatable: true }),
    flag: "ignore-param",
    help: "Params that may differ between two cases that are compared",
  }),
};

export const mergeOptions = {
  tolerance: option({
    type: percentage("0% or more", (share) => share >= 0 && share < Infinity),
    help: "How much slower than the typical rank a rank may be",
    default: 0.2,
  }),
};
