// What the trials so far say of every flag set: which are ruled out, what each is expected to score, and which leads.
import { maxOf, sum } from "@llmkit/core";
import type { Space } from "../space/space.js";
import type { Rival } from "../trial/measure.js";
import { lacksAnyMemory, type SearchTrial } from "../trial/trial.js";
import { type Observation, type Prediction, predict } from "./surrogate.js";

/**
 * Only the differences among the best sets matter. A shortfall beyond about this share of the best merit is therefore
 * compressed, so that the cliff at a latency limit does not drown them.
 */
const COMPRESSION_SHARE = 0.2;
/** The variance that a short load adds. A set that failed gets the lowest value, with this variance too. */
const ROUGH_VARIANCE = 0.03 ** 2;

export interface Standings {
  /** The trials of the search. No trial of a confirmation is among them, so those stay independent of the choice. */
  trials: SearchTrial[];
  /** The sets that failed in any trial. */
  failed: Set<number>;
  /** The untried sets that would run out of memory. */
  pruned: Set<number>;
  /** Undefined until a set has passed. */
  prediction?: Prediction;
  /** The set with the highest expected score, of those that passed the full load. */
  leader?: number;
}

export function standingsOf(space: Space, findings: readonly SearchTrial[]): Standings {
  const ofSets = findings.filter(({ set }) => set !== null);
  const trials = ofSets.filter(({ phase }) => phase === "search");
  const failed = new Set(setsOf(ofSets.filter(({ outcome }) => outcome !== "passed")));
  const standings: Standings = { trials, failed, pruned: prunedSets(space, ofSets) };

  const contenders = trials.filter(({ set, score }) => score !== undefined && !failed.has(set as number));
  if (contenders.length === 0) return standings;
  const prediction = predict(
    space,
    observationsOf(trials, failed, maxOf(contenders.map(({ merit = 0 }) => merit))),
  );
  // The prediction is smooth, so it could favour a set just past a cliff, whose own score is 0.
  const scoring = contenders.filter(({ score }) => score !== 0);
  const [leader] = setsOf(scoring.length > 0 ? scoring : contenders).sort(
    (a, b) => prediction.means[b] - prediction.means[a],
  );
  return { ...standings, prediction, leader };
}

export function setsOf(trials: readonly SearchTrial[]): number[] {
  return [...new Set(trials.flatMap(({ set }) => set ?? []))];
}

/** The mean figures of a set's full trials, or of the defaults'. Undefined if it has none. */
export function rivalOf(trials: readonly SearchTrial[], set: number | null | undefined): Rival | undefined {
  const own = trials.filter(
    (trial) => trial.set === set && trial.phase === "search" && trial.score !== undefined,
  );
  if (own.length === 0) return undefined;
  const meanOf = (name: keyof Rival): number => sum(own.map((trial) => trial[name] ?? 0)) / own.length;
  return { score: meanOf("score"), merit: meanOf("merit"), shortMerit: meanOf("shortMerit") };
}

function prunedSets(space: Space, trials: readonly SearchTrial[]): Set<number> {
  const passed = setsOf(trials.filter(({ outcome }) => outcome === "passed"));
  // A larger set that passed shows that these flags do not take memory in the usual way.
  const tooLarge = setsOf(trials.filter(lacksAnyMemory)).filter(
    (set) => !passed.some((other) => space.isAtLeast(other, set)),
  );
  const tried = new Set(setsOf(trials));
  const allSets = space.positions.map((_, set) => set);
  return new Set(
    allSets.filter((set) => !tried.has(set) && tooLarge.some((other) => space.isAtLeast(set, other))),
  );
}

/** The fastest sets often lie just below those that lack memory, so a lack of memory is not taken as a low value. */
function observationsOf(
  trials: readonly SearchTrial[],
  failed: Set<number>,
  bestMerit: number,
): Observation[] {
  return trials
    .filter((trial) => !lacksAnyMemory(trial))
    .map((trial) => {
      const set = trial.set as number;
      const share = failed.has(set) || bestMerit === 0 ? 0 : Math.min(1, (trial.merit ?? 0) / bestMerit);
      const value = -COMPRESSION_SHARE * Math.log1p((1 - share) / COMPRESSION_SHARE);
      return { set, value, extraVariance: trial.score === undefined ? ROUGH_VARIANCE : 0 };
    });
}
