// The expert in plain float64, to check answers against. It shares no code with the kernels.
// An answer passes if each of its values is within a tolerance of the reference, relative to `scale + |expected|`.
import type { DType } from "@llmkit/tensor";
import { activate, SILU } from "./activation.js";
import { formatsInMix, isQuantized } from "./weight-format.js";
import { type ExpertWeights, streamWeights } from "./weights.js";

export interface Reference {
  /** Row-major, one row a token. */
  outputs: Float64Array;
  /** The size that outputs have when their terms do not happen to cancel. Rounding errors grow with it. */
  scale: number;
}

export async function referenceForward(
  weights: ExpertWeights,
  inputs: Float32Array,
  signal?: AbortSignal,
): Promise<Reference> {
  const { hiddenSize, intermediateSize, activation = SILU, biases } = weights;
  const tokens = inputs.length / hiddenSize;
  const x = Float64Array.from(inputs);
  const gate = rowsOfBias(tokens, intermediateSize, biases?.gate);
  const up = rowsOfBias(tokens, intermediateSize, biases?.up);
  const outputs = rowsOfBias(tokens, hiddenSize, biases?.down);
  let neurons: Float64Array | undefined;
  let downSquares = 0;

  for await (const { matrix, firstRow, decode } of streamWeights(weights, signal)) {
    const values = decode();
    if (matrix === "down") {
      // Gate and up are complete by the first piece of down.
      neurons ??= gate.map((value, i) => activate(activation, value, up[i]));
      project(neurons, values, intermediateSize, outputs.subarray(firstRow), hiddenSize);
      downSquares += sumOfSquares(values);
    } else {
      const sums = matrix === "gate" ? gate : up;
      project(x, values, hiddenSize, sums.subarray(firstRow), intermediateSize);
    }
  }

  // An output sums independent products, so its mean square is a token's squared neurons times a mean squared weight.
  const neuronSquaresPerToken = sumOfSquares(neurons as Float64Array) / tokens;
  const meanDownSquare = downSquares / (hiddenSize * intermediateSize);
  return { outputs, scale: Math.sqrt(neuronSquaresPerToken * meanDownSquare) };
}

/** The sums of a matrix before any product is added to them. */
function rowsOfBias(tokens: number, width: number, bias?: Float32Array): Float64Array {
  const sums = new Float64Array(tokens * width);
  for (let token = 0; bias && token < tokens; token++) sums.set(bias, token * width);
  return sums;
}

/** out[token * stride + row] += x[token] · weights[row], four tokens at a time to overlap the additions. */
function project(
  x: Float64Array,
  weights: Float32Array,
  depth: number,
  out: Float64Array,
  stride: number,
): void {
  const tokens = x.length / depth;
  for (let first = 0; first < tokens; first += 4) {
    // Where fewer than four tokens are left, the last is repeated and its extra sums are dropped.
    const [a, b, c, d] = [0, 1, 2, 3].map((i) => x.subarray(Math.min(first + i, tokens - 1) * depth));
    for (let row = 0; row * depth < weights.length; row++) {
      const sums = dotFour(weights.subarray(row * depth, (row + 1) * depth), a, b, c, d);
      for (let i = 0; i < 4 && first + i < tokens; i++) out[(first + i) * stride + row] += sums[i];
    }
  }
}

function dotFour(
  w: Float32Array,
  a: Float64Array,
  b: Float64Array,
  c: Float64Array,
  d: Float64Array,
): number[] {
  let sumA = 0;
  let sumB = 0;
  let sumC = 0;
  let sumD = 0;
  for (let k = 0; k < w.length; k++) {
    sumA += a[k] * w[k];
    sumB += b[k] * w[k];
    sumC += c[k] * w[k];
    sumD += d[k] * w[k];
  }
  return [sumA, sumB, sumC, sumD];
}

function sumOfSquares(values: Float32Array | Float64Array): number {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += values[i] * values[i];
  return sum;
}

/** The error allowed to activations of each dtype. It is several times what their rounding gives. */
export const tolerances: Readonly<Record<DType, number>> = { fp32: 1e-4, bf16: 4e-2, fp16: 5e-3 };

/**
 * The integer kernels round activations to 8 bits, which gives each value an error of about 0.01. The largest among
 * millions is six times that, and a real checkpoint has rows that are several times as large as the typical one.
 */
const EIGHT_BIT_TOLERANCE = 0.3;

/** A whole token's error varies little, so it has a limit of its own that is far below that of its worst value. */
export const RMS_TOLERANCE = 0.05;

/** The error allowed to weights of this format or mix of formats, for what their kernels round the activations to. */
export function toleranceOf(format: string): number {
  const each = formatsInMix(format).map((name) => {
    if (name === "fp8") return tolerances.fp32;
    // The reference reads the same rounded weights, so only the rounding of the activations shows.
    return isQuantized(name) ? EIGHT_BIT_TOLERANCE : tolerances[name as DType];
  });
  return Math.max(...each);
}

/** The root of the mean squared error, relative to that of the expected values, or to `scale` if that is larger. */
export function rmsError(actual: Float32Array, expected: Float64Array | Float32Array, scale = 0): number {
  let errorSquares = 0;
  for (let i = 0; i < expected.length; i++) errorSquares += (actual[i] - expected[i]) ** 2;
  if (errorSquares === 0) return 0;
  return Math.sqrt(errorSquares / Math.max(sumOfSquares(expected), expected.length * scale ** 2));
}

/** The largest error relative to `scale + |expected|`. It is Infinity if any value is not finite. */
export function worstError(
  actual: Float32Array,
  expected: Float64Array | Float32Array,
  scale: number,
): number {
  let worst = 0;
  for (let i = 0; i < expected.length; i++) {
    const difference = Math.abs(actual[i] - expected[i]);
    if (!Number.isFinite(difference)) return Infinity;
    const size = scale + Math.abs(expected[i]);
    if (difference > worst * size) worst = difference / size;
  }
  return worst;
}
