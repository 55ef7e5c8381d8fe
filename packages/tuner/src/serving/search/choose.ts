// Chooses the next flag set to try.
//
// A limit that held back the best trial so far is raised first. Otherwise the next set is the one with the highest
// augmented expected improvement (Huang and others, 2006), which may be a close rival that is launched again. The
// search has converged when no set is expected to improve on the leader by enough to be worth a launch.
import { maxOf, minOf, streamKey, uniformAt } from "@llmkit/core";
import type { LimitKind } from "@llmkit/engines";
import type { Space } from "../space/space.js";
import { lacksAnyMemory, type SearchTrial } from "../trial/trial.js";
import { type Standings, setsOf } from "./standings.js";
import { type Prediction, predict } from "./surrogate.js";

/** As a share of the best score. */
const MIN_EXPECTED_IMPROVEMENT = 0.0012;
const MAX_LAUNCHES_OF_A_SET = 3;
/** The surrogate needs this many sets that lie far apart before it can be asked. */
const SPREAD_SETS = 3;
/** It takes about this many trials for each axis to see which axes matter. */
const MIN_TRIALS_PER_AXIS = 2;
/** That surrogate's value for a set that fits, and its negative for one that does not. It suits the kernels' sizes. */
const FIT_VALUE = 0.15;
/** The spread sets' distances get up to this much chance added, so that the seed chooses among those about as far. */
const SPREAD_JITTER = 0.3;
/** A search tries at most this multiple of the square root of the space's size. */
const MAX_TRIALS_FACTOR = 2;
/** The logistic function of this multiple of z is within 0.01 of the normal distribution function. */
const LOGISTIC_SCALE = 1.702;

export type Choice = { set: number } | { stop: "converged" | "exhausted" };

/** The fewest and the most trials of a search that no budget cuts short. */
export function searchLength({ size, dimensions }: Space): { min: number; max: number } {
  const axes = dimensions.filter((dimension) => dimension.size > 1).length;
  const min = Math.min(size, SPREAD_SETS + MIN_TRIALS_PER_AXIS * axes);
  return {
    min,
    max: Math.min(size, Math.max(min, Math.ceil(MAX_TRIALS_FACTOR * Math.sqrt(size)))),
  };
}

export function chooseSet(
  space: Space,
  standings: Standings,
  defaultsLimit: LimitKind | undefined,
  seed: number,
): Choice {
  const { trials, failed, pruned, prediction, leader } = standings;
  const tried = setsOf(trials);
  const open = space.positions.map((_, set) => set).filter((set) => !failed.has(set) && !pruned.has(set));
  const untried = open.filter((set) => !tried.includes(set));
  const length = searchLength(space);
  const stop = untried.length === 0 ? "exhausted" : "converged";
  if (trials.length >= length.max && (leader !== undefined || untried.length === 0)) return { stop };

  const raised = raiseLimit(space, standings, defaultsLimit, untried);
  if (raised !== undefined) return { set: raised };
  if (untried.length > 0 && (leader === undefined || tried.length < SPREAD_SETS)) {
    return { set: spreadSet(space, tried, untried, seed) };
  }
  if (!prediction || leader === undefined) return { stop };

  const launchesOf = (set: number): number => trials.filter((trial) => trial.set === set).length;
  // While no set has met the limits, the first that does would be a gain without bound, so the search goes on.
  const hasScore = trials.some(({ set, score }) => set === leader && score);
  const candidates = hasScore ? open.filter((set) => launchesOf(set) < MAX_LAUNCHES_OF_A_SET) : untried;
  if (candidates.length === 0) return { stop };
  const chanceToFit = chancesToFit(space, trials);
  const gains = candidates.map((set) => chanceToFit(set) * expectedImprovement(prediction, set, leader));
  const bestGain = maxOf(gains);
  const hasConverged =
    hasScore && bestGain < MIN_EXPECTED_IMPROVEMENT && (trials.length >= length.min || untried.length === 0);
  return hasConverged ? { stop } : { set: candidates[gains.indexOf(bestGain)] };
}

/**
 * The best set so far with the flag of its limit halfway to the highest value. Before any set has run, that is the
 * middle of the space and the defaults' limit.
 */
function raiseLimit(
  space: Space,
  standings: Standings,
  defaultsLimit: LimitKind | undefined,
  untried: number[],
): number | undefined {
  const best = bestTrialOf(standings);
  const isFirst = standings.trials.length === 0;
  // Each trial's limit is followed once, right after it.
  if (!isFirst && best !== standings.trials.at(-1)) return undefined;
  const limit = isFirst ? defaultsLimit : best?.limit?.kind;
  if (limit === undefined) return undefined;

  const start = best ? space.positions[best.set as number] : middleOf(space);
  const position = space.dimensions.map(({ raises, numbers, size }, axis) =>
    raises === limit && numbers ? Math.ceil((start[axis] + size - 1) / 2) : start[axis],
  );
  const set = space.setAt(position);
  return untried.includes(set) ? set : undefined;
}

function bestTrialOf({ trials, failed }: Standings): SearchTrial | undefined {
  const passed = trials.filter(({ set, score }) => score !== undefined && !failed.has(set as number));
  return passed.sort((a, b) => (b.merit ?? 0) - (a.merit ?? 0))[0];
}

function middleOf({ dimensions }: Space): number[] {
  return dimensions.map(({ size }) => Math.floor((size - 1) / 2));
}

/** The middle of the space first, and then the set farthest from those that were tried. The seed breaks ties. */
function spreadSet(space: Space, tried: readonly number[], untried: readonly number[], seed: number): number {
  const middle = space.setAt(middleOf(space));
  if (tried.length === 0) return middle;
  const key = streamKey(seed, tried.length);
  const distances = untried.map(
    (set) => minOf(tried.map((other) => space.distance(set, other))) + SPREAD_JITTER * uniformAt(key, set),
  );
  return untried[distances.indexOf(maxOf(distances))];
}

/** A second surrogate learns which flags take the memory, so that the search does not walk along the edge of it. */
function chancesToFit(space: Space, trials: readonly SearchTrial[]): (set: number) => number {
  if (!trials.some(lacksAnyMemory)) return () => 1;
  const observations = trials.map((trial) => ({
    set: trial.set as number,
    value: lacksAnyMemory(trial) ? -FIT_VALUE : FIT_VALUE,
    extraVariance: 0,
  }));
  const { means, variances } = predict(space, observations);
  return (set) => 1 / (1 + Math.exp((-LOGISTIC_SCALE * means[set]) / Math.sqrt(variances[set])));
}

function expectedImprovement(
  { means, variances, noiseVariance }: Prediction,
  set: number,
  leader: number,
): number {
  const spread = Math.sqrt(variances[set]);
  if (spread === 0) return 0;
  const z = (means[set] - means[leader]) / spread;
  // With the logistic approximation, the expected excess over the leader has this closed form.
  const excess = (spread * Math.log1p(Math.exp(LOGISTIC_SCALE * z))) / LOGISTIC_SCALE;
  // One more launch tells little of a set that is already known better than the noise.
  return excess * (1 - Math.sqrt(noiseVariance / (noiseVariance + variances[set])));
}
