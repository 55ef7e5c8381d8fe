// The expert in plain float64. It shares nothing with the backends but the weights.
import { type DType, toFloat32 } from "@llmkit/tensor";
import type { WeightFormat } from "./weight-format.js";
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

  for await (const { matrix, firstRow, rows } of streamWeights(weights, signal)) {
    const values = toFloat32(rows);
    if (matrix === "down") {
      neurons ??= gate.map((value, i) => (value / (1 + Math.exp(-value))) * up[i]);
      project(neurons, values, intermediateSize, outputs.subarray(firstRow), hiddenSize);
      downSquares += sumOfSquares(values);
    } else
      project(x, values, hiddenSize, (matrix === "gate" ? gate : up).subarray(firstRow), intermediateSize);
  }
  const meanSquare = (sumOfSquares(neurons ?? up) / tokens) * (downSquares / (hiddenSize * intermediateSize));
  return { outputs, scale: Math.sqrt(meanSquare) };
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

/** Allowed error relative to `scale + |expected|`: several times what each dtype's rounding gives. */
export const tolerances: Readonly<Record<DType, number>> = { fp32: 1e-4, bf16: 4e-2, fp16: 5e-3 };

/** The error allowed to weights of this format, with the activations that `activationDtypeOf` pairs them with. */
export function toleranceOf(format: WeightFormat): number {
  return tolerances[format];
}

/** The largest error relative to `scale + |expected|`. Infinity if any value is not finite. */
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
