import { streamKey, uniformAt } from "@llmkit/core";
import { type CompareOptions, compareResults, type ResultDocument } from "@llmkit/results";
import { AbError } from "./error.js";
import type { AbRun, Side } from "./types.js";
import { isWallTime } from "./wall-time.js";

/** The documents that each side gave in one pair. */
export type PairResults = Record<Side, ResultDocument[]>;

/**
 * The side that runs first. A coin decides for each odd pair, and the next pair takes the other order. With a coin for
 * every pair, a machine that favours whoever runs second would give one side a streak of wins too often.
 */
export function firstSideOf(seed: number, pair: number): Side {
  const isHeads = uniformAt(streamKey(seed), Math.ceil(pair / 2)) < 0.5;
  const firstInOddPair = isHeads ? "base" : "new";
  return pair % 2 === 1 ? firstInOddPair : otherSide(firstInOddPair);
}

export function otherSide(side: Side): Side {
  return side === "base" ? "new" : "base";
}

export async function runPair(
  runners: Record<Side, AbRun>,
  first: Side,
  run: Parameters<AbRun>[0],
): Promise<PairResults> {
  const results: PairResults = { base: [], new: [] };
  for (const side of [first, otherSide(first)]) {
    run.signal.throwIfAborted();
    const documents = await runners[side](run);
    results[side] = [documents].flat().map(withoutSamples);
  }
  return results;
}

/** Comparing needs none of the histograms and series, which would fill the memory over many pairs. */
function withoutSamples(document: ResultDocument): ResultDocument {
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
  pairs: readonly PairResults[],
  options: CompareOptions,
): ReturnType<typeof compareResults> {
  const baseRuns = pairs.map((pair) => pair.base);
  const newRuns = pairs.map((pair) => pair.new);
  const documents = [...baseRuns, ...newRuns].flat();
  if (documents.some(isWallTime) && !documents.every(isWallTime)) {
    const message =
      "one run gave a result document and another did not; give both commands --json, or neither";
    throw new AbError("bad-result", message);
  }
  return compareResults(baseRuns, newRuns, { ...options, paired: true });
}
