// Gaussian-process regression over the flag sets, which predicts the untried ones and averages away the noise of the
// tried ones.
//
// The kernel is Matérn 5/2, with a length scale for each axis. A few trials cannot fix those scales, so many
// combinations are drawn, and the likeliest ones are mixed by their marginal likelihood. The space is finite, so the
// posterior is updated one observation at a time, which is a Cholesky factorisation done by columns.
import { streamKey, sum, uniformAt } from "@llmkit/core";
import type { Space } from "../space/space.js";

/** In units of an axis's whole range. The longest stands for a flag that does not matter. */
const LENGTH_SCALES = [0.4, 0.8, 1.6, 4, 30];
/** Standard deviations of the values, which are about shares of the best score. */
const SIGNAL_SIZES = [0.02, 0.06, 0.12, 0.2];
const NOISE_SIZES = [0.015, 0.03, 0.03, 0.06];
/** The prior variance of the level that all sets share. It is wide, so that the trials set that level. */
const LEVEL_VARIANCE = 0.1;
const DRAWN_KERNELS = 300;
const MIXED_KERNELS = 12;

export interface Observation {
  set: number;
  value: number;
  /** The variance that this value has beside the noise of every launch. */
  extraVariance: number;
}

/** For each set of the space. */
export interface Prediction {
  means: Float64Array;
  variances: Float64Array;
  /** The estimated variance from one launch to the next. */
  noiseVariance: number;
}

interface Kernel {
  lengthScales: number[];
  signalVariance: number;
  noiseVariance: number;
}

export function predict(space: Space, observations: readonly Observation[]): Prediction {
  const triedSets = [...new Set(observations.map(({ set }) => set))];
  const ranked = drawKernels(space)
    .map((kernel) => ({ kernel, logLikelihood: fit(space, kernel, observations, triedSets).logLikelihood }))
    .sort((a, b) => b.logLikelihood - a.logLikelihood)
    .slice(0, MIXED_KERNELS);
  const likelihoods = ranked.map(({ logLikelihood }) => Math.exp(logLikelihood - ranked[0].logLikelihood));

  const allSets = space.positions.map((_, set) => set);
  const means = new Float64Array(space.size);
  const meanSquares = new Float64Array(space.size);
  let noiseVariance = 0;
  for (const [rank, { kernel }] of ranked.entries()) {
    const weight = likelihoods[rank] / sum(likelihoods);
    const posterior = fit(space, kernel, observations, allSets);
    noiseVariance += weight * kernel.noiseVariance;
    for (const set of allSets) {
      means[set] += weight * posterior.means[set];
      meanSquares[set] += weight * (posterior.variances[set] + posterior.means[set] ** 2);
    }
  }
  const variances = meanSquares.map((meanSquare, set) => Math.max(0, meanSquare - means[set] ** 2));
  return { means, variances, noiseVariance };
}

/** The same kernels at every call, so that a resumed search goes on as it would have. */
function drawKernels({ dimensions }: Space): Kernel[] {
  return Array.from({ length: DRAWN_KERNELS }, (_, index) => {
    const key = streamKey(index);
    const draw = (choices: readonly number[], at: number): number =>
      choices[Math.floor(uniformAt(key, at) * choices.length)];
    return {
      signalVariance: draw(SIGNAL_SIZES, 0) ** 2,
      noiseVariance: draw(NOISE_SIZES, 1) ** 2,
      lengthScales: dimensions.map((_, axis) => draw(LENGTH_SCALES, 2 + axis)),
    };
  });
}

/** The posterior at `sets`, which must hold every observed set. */
function fit(
  space: Space,
  kernel: Kernel,
  observations: readonly Observation[],
  sets: readonly number[],
): Pick<Prediction, "means" | "variances"> & { logLikelihood: number } {
  const means = new Float64Array(sets.length);
  const variances = new Float64Array(sets.length).fill(LEVEL_VARIANCE + kernel.signalVariance);
  const columns: Float64Array[] = [];
  let logLikelihood = 0;
  for (const { set, value, extraVariance } of observations) {
    const at = sets.indexOf(set);
    const column = new Float64Array(sets.length);
    for (let i = 0; i < sets.length; i++) column[i] = covariance(space, kernel, set, sets[i]);
    for (const earlier of columns) {
      for (let i = 0; i < sets.length; i++) column[i] -= earlier[i] * earlier[at];
    }
    const spread = Math.sqrt(column[at] + kernel.noiseVariance + extraVariance);
    const surprise = (value - means[at]) / spread;
    logLikelihood -= Math.log(spread) + surprise ** 2 / 2;
    for (let i = 0; i < sets.length; i++) {
      column[i] /= spread;
      means[i] += column[i] * surprise;
      variances[i] -= column[i] ** 2;
    }
    columns.push(column);
  }
  return { means, variances, logLikelihood };
}

function covariance(space: Space, { lengthScales, signalVariance }: Kernel, a: number, b: number): number {
  let squaredDistance = 0;
  for (let axis = 0; axis < lengthScales.length; axis++) {
    squaredDistance += (space.gap(a, b, axis) / lengthScales[axis]) ** 2;
  }
  const scaled = Math.sqrt(5 * squaredDistance);
  return LEVEL_VARIANCE + signalVariance * (1 + scaled + scaled ** 2 / 3) * Math.exp(-scaled);
}
