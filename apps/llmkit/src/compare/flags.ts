import {
  decimal,
  type Flag,
  flag,
  type InferredOptionTypes,
  listOf,
  type Parser,
  sharedFlags,
  toggle,
  word,
} from "@llmkit/cli-kit";
import type { CompareOptions } from "@llmkit/results";

/** Gives a share. A bare 0.05 could mean 5% or 0.05%, so a fraction needs its sign. */
export const percent: Parser<number> = {
  expects: "a percentage, such as 5% or 0.5%",
  parse(text) {
    const value = decimal.parse(text.replace(/%\s*$/, ""));
    if (value === undefined || (value > 0 && value < 1 && !text.includes("%"))) return undefined;
    return Number((value / 100).toPrecision(12));
  },
};

/** `--metric a,b` and `--metric a --metric b`. An array flag would swallow the file names that follow it. */
function names(name: string, describe: string, shown?: string): Flag<string[]> {
  const one = flag(name, listOf(word), describe, shown);
  return { ...one, coerce: (given) => [given].flat().flatMap(one.coerce) };
}

/** Shared by `compare` and `ab`. */
export const compareFlags = {
  tolerance: flag("tolerance", percent, "The largest change that counts as the same", "5%"),
  confidence: flag("confidence", percent, "Of a worse verdict, over all deciding metrics", "95%"),
  metric: names("metric", "Metrics that decide, with commas between", "primary, tails, goodput"),
  "ignore-param": names("ignore-param", "Params that may differ between matched cases"),
  all: toggle("Show the metrics that do not decide, and every difference"),
  json: sharedFlags.json,
  output: sharedFlags.output,
  strict: toggle("Exit 3 without a full verdict, even if a 25% regression is ruled out"),
  verbose: sharedFlags.verbose,
} as const;

export type CompareFlags = InferredOptionTypes<typeof compareFlags>;

export const compareFlagNames = { metrics: "metric", ignoreParams: "ignore-param" };

export function compareOptionsOf(args: CompareFlags): CompareOptions {
  const { tolerance, confidence, metric } = args;
  return { tolerance, confidence, metrics: metric, ignoreParams: args["ignore-param"] };
}
