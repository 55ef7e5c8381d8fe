// The expert in plain float64, to check answers against. It shares nothing with the backends but the weights.
// An answer passes if each of its values is within a tolerance of the reference, relative to `scale + |expected|`.
import type { DType } from "@llmkit/tensor";
import { decodeWeights } from "./weight-encoding.js";
import { unknownFormat, type WeightFormat } from "./weight-format.js";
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
  const { hiddenSize, intermediateSize } = weights;
  const tokens = inputs.length / hiddenSize;
  const x = Float64Array.from(inputs);
  const gate = new Float64Array(tokens * intermediateSize);
  const up = new Float64Array(tokens * intermediateSize);
  const outputs = new Float64Array(tokens * hiddenSize);
  let neurons: Float64Array | undefined;
  let downSquares = 0;

  for await (const { matrix, firstRow, bytes } of streamWeights(weights, signal)) {
    const values = decodeWeights(bytes, weights.dtype);
    if (matrix === "down") {
      // Gate and up are complete by the first piece of down.
      neurons ??= gate.map((value, i) => silu(value) * up[i]);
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

function silu(value: number): number {
  return value / (1 + Math.exp(-value));
}

/** out[token * stride + row] = x[token] · weights[row], four tokens at a time to overlap the additions. */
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
      for (let i = 0; i < 4 && first + i < tokens; i++) out[(first + i) * stride + row] = sums[i];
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

/** The error allowed to weights of this format, with the activations that `activationDtypeOf` pairs them with. */
export function toleranceOf(format: WeightFormat): number {
  switch (format) {
    // The reference reads the same rounded weights, so only the rounding of the activations shows.
    case "fp32":
    case "bf16":
    case "fp16":
      return tolerances[format];
    default:
      return unknownFormat(format);
  }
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
