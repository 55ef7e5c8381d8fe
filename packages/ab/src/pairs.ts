import { streamKey, uniformAt } from "@llmkit/core";
import { type CompareOptions, compareResults, type ResultDocument } from "@llmkit/results";
import { isTimed } from "./command.js";
import { AbError } from "./error.js";
import type { AbRun, Side } from "./options.js";

export type Pair = Record<Side, ResultDocument[]>;

/**
 * A coin orders each odd pair, and the next takes the other order. With a coin for every pair, a machine that
 * favours whoever runs second would give one side a run of wins too often.
 */
export function firstOf(seed: number, pair: number): Side {
  const heads = uniformAt(streamKey(seed), Math.ceil(pair / 2)) < 0.5;
  return heads === (pair % 2 === 1) ? "base" : "new";
}

export async function runPair(
  runners: Record<Side, AbRun>,
  first: Side,
  run: Parameters<AbRun>[0],
): Promise<Pair> {
  const documents = {} as Pair;
  for (const side of first === "base" ? (["base", "new"] as const) : (["new", "base"] as const)) {
    run.signal.throwIfAborted();
    documents[side] = [await runners[side](run)].flat().map(withoutBulk);
  }
  return documents;
}

/** Comparing needs none of the histograms and series, which would add up over many pairs. */
function withoutBulk(document: ResultDocument): ResultDocument {
  const cases = document.cases.map((each) => ({
    ...each,
    repeats: each.repeats.map((repeat) => ({
      ...repeat,
      perSecond: {},
      distributions: {},
      samples: undefined,
    })),
  }));
  return { ...document, cases };
}

export function comparePairs(
  pairs: readonly Pair[],
  options: CompareOptions,
): ReturnType<typeof compareResults> {
  const [base, next] = [pairs.map((pair) => pair.base), pairs.map((pair) => pair.new)];
  if (new Set([...base, ...next].flat().map(isTimed)).size > 1) {
    const message =
      "one run gave a result document and another did not; give both commands --json, or neither";
    throw new AbError("bad-result", message);
  }
  return compareResults(base, next, { ...options, paired: true });
}
