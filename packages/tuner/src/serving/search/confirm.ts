// Judges the best flag set against the defaults, from pairs of fresh launches.
//
// The search picks the set that looked best, so its own figures for that set are too high. The pairs had no part in the
// choice. Each has one launch of either side, so the interval holds the noise from one launch to the next.
//
// The pairs are looked at twice at most: after the first few, and after all of them if those left a gain likely but
// unproved. Each look spends half of the risk, so the interval keeps its confidence wherever the run stops.
import { sum } from "@llmkit/core";
import type { ConfirmedInterval, ServingConfirmation } from "@llmkit/results";
import { type Interval, meanInterval, ratioInterval } from "@llmkit/stats";
import { MIN_PAIRS } from "../option-table.js";
import type { SearchTrial } from "../trial/trial.js";

const CONFIDENCE = 0.95;
/** An even number, so that each side runs first equally often. */
const FIRST_LOOK_PAIRS = 4;
/** Under a light load two servers can differ steadily by a hair, which is no reason to change flags. */
const MIN_GAIN = 0.01;
/** After the first look, more pairs are run only for an estimated gain above this. A smaller one would stay unproved. */
const MIN_PROMISING_GAIN = 0.02;
/** Under a small budget, the confirmation takes at most this share of the launches. */
const MAX_BUDGET_SHARE = 0.5;

/** The numbers of pairs after which the gain is judged. They are the same where there is one look. */
export interface Looks {
  first: number;
  last: number;
}

export interface Pair {
  best: SearchTrial;
  defaults: SearchTrial;
}

export function looksFor({
  maxPairs,
  maxLaunches = Infinity,
}: {
  maxPairs: number;
  maxLaunches?: number;
}): Looks {
  const affordable = Math.max(MIN_PAIRS, Math.floor((MAX_BUDGET_SHARE * maxLaunches) / 2));
  const last = Math.min(maxPairs, affordable);
  return { first: Math.min(FIRST_LOOK_PAIRS, last), last };
}

/** The pairs in which both sides passed. Half a pair, as Ctrl-C leaves, counts nowhere. */
export function pairsOf(findings: readonly SearchTrial[], set: number): Pair[] {
  const paired = findings.filter(({ pair, score }) => pair !== undefined && score !== undefined);
  return paired
    .filter((trial) => trial.set === set)
    .flatMap((best) => {
      const defaults = paired.find((trial) => trial.set === null && trial.pair === best.pair);
      return defaults ? [{ best, defaults }] : [];
    });
}

/** How many pairs the confirmation should have, given those so far. */
export function pairsWanted(pairs: readonly Pair[], looks: Looks): number {
  if (pairs.length < looks.first) return looks.first;
  const atFirstLook = confirmationOf(pairs.slice(0, looks.first), looks);
  const isPromising = atFirstLook.difference.estimate > MIN_PROMISING_GAIN * atFirstLook.defaultsScore;
  return isPromising && !isBetter(atFirstLook) ? looks.last : looks.first;
}

export function isBetter({ difference, defaultsScore }: ServingConfirmation): boolean {
  return difference.low > 0 && difference.estimate >= MIN_GAIN * defaultsScore;
}

export function confirmationOf(pairs: readonly Pair[], looks: Looks): ServingConfirmation {
  const lookCount = looks.last > looks.first ? 2 : 1;
  const options = { confidence: 1 - (1 - CONFIDENCE) / lookCount };
  const scores = (side: keyof Pair): number[] => pairs.map((pair) => pair[side].score ?? 0);
  const maxScores = (side: keyof Pair): number[] =>
    pairs.map((pair) => pair[side].maxScore ?? pair[side].score ?? 0);

  /** A search for the rate knows each score only to within a step, so each end takes the steps against it. */
  function intervalOf(compare: (best: number[], defaults: number[]) => Interval): ConfirmedInterval {
    return {
      estimate: compare(scores("best"), scores("defaults")).estimate,
      low: compare(scores("best"), maxScores("defaults")).low,
      high: compare(maxScores("best"), scores("defaults")).high,
      confidence: CONFIDENCE,
    };
  }

  const difference = intervalOf((best, defaults) =>
    meanInterval(
      best.map((score, index) => score - defaults[index]),
      options,
    ),
  );
  const ratio = intervalOf((best, defaults) => ratioInterval(best, defaults, options));
  const isBounded = Number.isFinite(ratio.low) && Number.isFinite(ratio.high);
  const gain = {
    ...ratio,
    estimate: ratio.estimate - 1,
    low: Math.max(0, ratio.low) - 1,
    high: ratio.high - 1,
  };
  return {
    pairs: pairs.map(({ best, defaults }) => ({
      best: best.number,
      defaults: defaults.number,
      first: best.number < defaults.number ? "best" : "defaults",
    })),
    bestScore: sum(scores("best")) / pairs.length,
    defaultsScore: sum(scores("defaults")) / pairs.length,
    difference,
    gain: isBounded ? gain : undefined,
  };
}
