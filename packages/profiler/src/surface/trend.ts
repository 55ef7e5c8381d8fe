// Fits the physics of a decode step to measured ITLs, by non-negative least squares on the relative error.
//
// A step's time has a fixed term, a term for each request, and a term for each cached token. An MoE model has a
// fourth, which rises steeply over the first requests and levels off once every expert is read.
import { sum } from "@llmkit/core";

/** A batch of requests, and their mean context length. */
export interface DecodeLoad {
  batch: number;
  context: number;
}

export interface ItlSample extends DecodeLoad {
  itlMs: number;
}

/** The batches, from 2 to 128, at which the MoE term may reach 63% of its size. That is the experts over top-k. */
const SATURATION_BATCHES = Array.from({ length: 25 }, (_, index) => 2 ** (1 + index / 4));
/** The MoE term is used only if it leaves under this share of the squared error, which fitting noise does not. */
const MAX_MOE_ERROR_SHARE = 0.25;
/** Fewer samples would fit the MoE term's two more unknowns by chance. */
const MIN_SAMPLES_FOR_MOE = 7;
const DESCENT_STEPS = 4000;

export interface Trend {
  /** The fixed, request, token and MoE terms in that order, each from 0 to 1 over the span. */
  termsAt(load: DecodeLoad): number[];
  /** Each term's size, in ms. */
  coefficients: number[];
  squaredError: number;
}

/** `span` holds the loads that the trend will be asked about. */
export function fitTrend(samples: readonly ItlSample[], span: readonly DecodeLoad[]): Trend {
  const maxBatch = span.reduce((max, { batch }) => Math.max(max, batch), 1);
  const maxTokens = span.reduce((max, { batch, context }) => Math.max(max, batch * context), 1);
  const fit = (saturationBatch?: number): Trend => {
    const termsAt = ({ batch, context }: DecodeLoad): number[] => {
      const terms = [1, batch / maxBatch, (batch * context) / maxTokens];
      if (saturationBatch) terms.push(1 - Math.exp(-batch / saturationBatch));
      return terms;
    };
    // With each row divided by its ITL, a perfect fit gives 1, and every error is a relative one.
    const rows = samples.map((sample) => termsAt(sample).map((term) => term / sample.itlMs));
    const coefficients = fitNonNegative(rows);
    const squaredError = sum(rows.map((row) => (1 - dot(row, coefficients)) ** 2));
    return { termsAt, coefficients, squaredError };
  };

  const dense = fit();
  if (samples.length < MIN_SAMPLES_FOR_MOE) return dense;
  const moeFits = SATURATION_BATCHES.map((batch) => fit(batch));
  const moe = moeFits.reduce((best, each) => (each.squaredError < best.squaredError ? each : best));
  return moe.squaredError < MAX_MOE_ERROR_SHARE * dense.squaredError ? moe : dense;
}

/** The weights, none below 0, with which each row comes nearest to 1. It uses coordinate descent. */
function fitNonNegative(rows: number[][]): number[] {
  const columns = rows[0].map((_, index) => rows.map((row) => row[index]));
  const gram = columns.map((a) => columns.map((b) => dot(a, b)));
  const columnSums = columns.map((column) => sum(column));
  const weights = columns.map(() => 0);
  for (let step = 0; step < DESCENT_STEPS; step++) {
    const index = step % weights.length;
    const change = (columnSums[index] - dot(gram[index], weights)) / gram[index][index];
    weights[index] = Math.max(0, weights[index] + change);
  }
  return weights;
}

export function dot(a: readonly number[], b: readonly number[]): number {
  return a.reduce((total, value, index) => total + value * b[index], 0);
}
