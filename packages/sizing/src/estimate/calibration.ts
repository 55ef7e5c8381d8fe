// Corrects an estimate with measurements of the same set-up, by ordinary kriging of the estimate's log errors.
//
// A set-up has an error of its own, of any size, which all its loads share. On top of that, similar loads have
// similar errors. So the correction follows the measurements near the question, and is their mean far from them.
import { inverse, Matrix } from "ml-matrix";
import type { ClosedLoad } from "./closed-loop.js";
import type { LogInterval } from "./interval.js";

/** Errors stop being alike once the concurrency differs by this logarithm, which is a factor of about 4.5. */
const CONCURRENCY_SCALE = 1.5;
const LENGTH_SCALE = 2;
/** This share of the variance within a set-up is noise, which even the same load does not repeat. */
const NOISE_SHARE = 0.1;
/** The usual variance counts for as many measurements as this, against the scatter of the user's own. */
const PRIOR_MEASUREMENTS = 3;
/** 80% of a normal distribution lies within this many standard deviations. */
const Z_80 = 1.2816;

export interface KnownError {
  load: ClosedLoad;
  /** The logarithm of the measured figure over the estimate. */
  error: number;
}

export interface Correction {
  /** The logarithm of the factor by which to multiply the estimate. */
  shift: number;
  /** Around the corrected estimate. */
  interval: LogInterval;
}

/** `known` has at least one entry. `usualError` is the standard deviation of the errors within a set-up. */
export function correctionAt(load: ClosedLoad, known: KnownError[], usualError: number): Correction {
  const correlations = known.map((row, i) =>
    known.map((column, j) => (i === j ? 1 : correlation(row.load, column.load))),
  );
  const precision = inverse(new Matrix(correlations));
  /** The product a' R⁻¹ b, where R is the matrix of correlations. */
  const product = (a: number[], b: number[]): number =>
    Matrix.rowVector(a).mmul(precision).dot(Matrix.rowVector(b));

  const ones = known.map(() => 1);
  const errors = known.map(({ error }) => error);
  const mean = product(ones, errors) / product(ones, ones);
  const deviations = errors.map((error) => error - mean);
  const near = known.map((each) => correlation(load, each.load));

  const scatter = PRIOR_MEASUREMENTS * usualError ** 2 + product(deviations, deviations);
  const variance = scatter / (PRIOR_MEASUREMENTS + known.length - 1);
  // The last term is the doubt about the set-up's own error.
  const unexplainedShare = 1 - product(near, near) + (1 - product(ones, near)) ** 2 / product(ones, ones);
  const halfWidth = Z_80 * Math.sqrt(variance * unexplainedShare);
  return { shift: mean + product(near, deviations), interval: { low: -halfWidth, high: halfWidth } };
}

/** Between two different measurements. */
function correlation(a: ClosedLoad, b: ClosedLoad): number {
  const distance = Math.hypot(
    Math.log(a.concurrency / b.concurrency) / CONCURRENCY_SCALE,
    Math.log(a.isl / b.isl) / LENGTH_SCALE,
    Math.log(a.osl / b.osl) / LENGTH_SCALE,
  );
  return (1 - NOISE_SHARE) * Math.exp(-(distance ** 2) / 2);
}
