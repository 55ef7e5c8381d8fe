// Fits ITL over batch and context with Gaussian process regression.
//
// The kernel is a linear one on the trend's terms, plus a squared-exponential one for what the trend leaves, plus
// noise. Its hyperparameters are the candidates with the best leave-one-out likelihood, which has a closed form
// (Rasmussen and Williams, Gaussian Processes for Machine Learning, section 5.4.2).
import { sum } from "@llmkit/core";
import { inverse, Matrix } from "ml-matrix";
import { MAX_SURFACE_POINTS } from "../option-table.js";
import { type DecodeLoad, dot, fitTrend, type ItlSample } from "./trend.js";

/** The candidates for the smooth term's length scale, as shares of each axis. */
const LENGTH_SCALES = [0.35, 0.8];
/** The candidates for the standard deviations of the smooth term and of the noise, as shares of the ITL. */
const DEVIATIONS = [
  { amplitude: 0.003, noise: 0.003 },
  { amplitude: 0.01, noise: 0.04 },
  { amplitude: 0.08, noise: 0.04 },
  { amplitude: 0.2, noise: 0.04 },
  { amplitude: 0.1, noise: 0.005 },
];
/** A prior that is wide enough to leave the trend to the samples. */
const TREND_VARIANCE = 100;
/** No prediction is below this share of the lowest measured ITL. */
const MIN_ITL_SHARE = 0.5;

export interface Surface {
  itlAt(load: DecodeLoad): number;
  /** The prediction's standard deviation, as a share of the ITL. */
  uncertaintyAt(load: DecodeLoad): number;
  /** The root mean square of each sample's error when the others predict it, as a share. */
  leaveOneOutError: number;
}

/** A load as the kernel sees it. */
interface Features {
  /** The trend's ITL. Dividing by it makes every error a relative one. */
  scaleMs: number;
  trendTerms: number[];
  position: number[];
}

interface Hyperparameters {
  lengthScale: number;
  amplitude: number;
  noise: number;
}

interface FittedProcess {
  kernel(a: Features, b: Features): number;
  /** The inverse of the samples' covariance matrix. */
  precision: number[][];
  weights: number[];
  /** Each sample's error when the others predict it. */
  residuals: number[];
  /** Twice the negative leave-one-out log likelihood, without its constant. Lower is better. */
  loss: number;
}

/** `span` holds the loads that the surface will be asked about. */
export function fitSurface(
  allSamples: readonly ItlSample[],
  span: readonly DecodeLoad[] = allSamples,
): Surface {
  const samples = thinOut(allSamples);
  const minItlMs = MIN_ITL_SHARE * Math.min(...samples.map(({ itlMs }) => itlMs));
  const featuresOf = featureMap(samples, span, minItlMs);
  const inputs = samples.map(featuresOf);
  const targets = samples.map(({ itlMs }, index) => itlMs / inputs[index].scaleMs);

  const candidates = LENGTH_SCALES.flatMap((lengthScale) =>
    DEVIATIONS.map((deviations) => fitProcess(inputs, targets, { lengthScale, ...deviations })),
  );
  const best = candidates.reduce((lowest, each) => (each.loss < lowest.loss ? each : lowest));
  const { kernel, precision, weights, residuals } = best;
  const covariancesOf = (features: Features): number[] => inputs.map((input) => kernel(features, input));
  const squaredErrors = residuals.map((residual, index) => (residual / targets[index]) ** 2);

  return {
    itlAt(load) {
      const features = featuresOf(load);
      return Math.max(minItlMs, features.scaleMs * dot(covariancesOf(features), weights));
    },
    uncertaintyAt(load) {
      const features = featuresOf(load);
      const covariances = covariancesOf(features);
      const weighted = precision.map((row) => dot(row, covariances));
      const variance = kernel(features, features) - dot(covariances, weighted);
      return Math.sqrt(Math.max(0, variance));
    },
    leaveOneOutError: Math.sqrt(sum(squaredErrors) / squaredErrors.length),
  };
}

/** Takes evenly spaced samples where there are too many. */
function thinOut(samples: readonly ItlSample[]): ItlSample[] {
  const stride = Math.max(1, samples.length / MAX_SURFACE_POINTS);
  const length = Math.min(samples.length, MAX_SURFACE_POINTS);
  return Array.from({ length }, (_, index) => samples[Math.floor(index * stride)]);
}

function featureMap(
  samples: readonly ItlSample[],
  span: readonly DecodeLoad[],
  minItlMs: number,
): (load: DecodeLoad) => Features {
  const { termsAt, coefficients } = fitTrend(samples, span);
  const maxItlMs = Math.max(...samples.map(({ itlMs }) => itlMs));
  return (load) => {
    const terms = termsAt(load);
    const [, requestShare, tokenShare] = terms;
    const scaleMs = Math.max(minItlMs, dot(terms, coefficients));
    return {
      scaleMs,
      trendTerms: terms.map((term) => (term * maxItlMs) / scaleMs),
      // Square roots spread out the first few requests, over which a GPU kernel's efficiency changes most.
      position: [Math.sqrt(requestShare), Math.sqrt(tokenShare)],
    };
  };
}

function fitProcess(
  inputs: Features[],
  targets: number[],
  { lengthScale, amplitude, noise }: Hyperparameters,
): FittedProcess {
  const kernel = (a: Features, b: Features): number => {
    const closeness = Math.exp(-squaredDistance(a.position, b.position) / (2 * lengthScale ** 2));
    return TREND_VARIANCE * dot(a.trendTerms, b.trendTerms) + amplitude ** 2 * closeness;
  };
  const covariance = inputs.map((a, i) => inputs.map((b, j) => kernel(a, b) + (i === j ? noise ** 2 : 0)));
  const precision = inverse(new Matrix(covariance)).to2DArray();
  const weights = precision.map((row) => dot(row, targets));
  const residuals = weights.map((weight, i) => weight / precision[i][i]);
  const loss = residuals.reduce(
    (total, residual, i) => total + residual ** 2 * precision[i][i] - Math.log(precision[i][i]),
    0,
  );
  return { kernel, precision, weights, residuals, loss };
}

function squaredDistance(a: readonly number[], b: readonly number[]): number {
  return a.reduce((total, value, index) => total + (value - b[index]) ** 2, 0);
}
