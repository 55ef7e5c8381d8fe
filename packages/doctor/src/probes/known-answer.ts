// Runs a small expert on a backend, and compares the answers with a plain float64 computation.
// The weights are exact in every format, so a backend that is right differs only by its own rounding.
import { streamKey, uniformAt } from "@llmkit/core";
import type { Backend, Expert, ExpertWeights, MatrixName } from "@llmkit/expert-compute";

type FloatFormat = ExpertWeights["dtype"];

// Neither size is a multiple of a register tile, so the kernels' edge cases run too.
const HIDDEN_SIZE = 72;
const INTERMEDIATE_SIZE = 104;
const BATCH_SIZES = [1, 19];

// The allowed errors, as a share of the largest output. They depend on what the activations are rounded to.
const tolerances: Record<FloatFormat, number> = { fp32: 1e-4, bf16: 2e-2, fp16: 3e-3 };
/** These kernels round the activations to the weights' format. The others keep them in fp32. */
const ROUNDING_KERNELS = /^(avx512-bf16|cublas-)/;

const SEED = 1;
const randomStreams = { gate: 0, up: 1, down: 2, input: 3 };

/** A random multiple of 1/64 from -1/4 to 1/4. */
function valueAt(stream: keyof typeof randomStreams, index: number): number {
  const uniform = uniformAt(streamKey(SEED, randomStreams[stream]), index);
  return Math.round(32 * uniform - 16) / 64;
}

/** A token of values from -1 to 1. */
function tokenAt(row: number): number[] {
  return Array.from({ length: HIDDEN_SIZE }, (_, column) => 4 * valueAt("input", row * HIDDEN_SIZE + column));
}

function weightsIn(format: FloatFormat): ExpertWeights {
  return {
    hiddenSize: HIDDEN_SIZE,
    intermediateSize: INTERMEDIATE_SIZE,
    dtype: format,
    readRows(matrix, firstRow, into) {
      const columns = matrix === "down" ? INTERMEDIATE_SIZE : HIDDEN_SIZE;
      for (const index of into.keys()) into[index] = valueAt(matrix, firstRow * columns + index);
    },
  };
}

function multiply(matrix: MatrixName, rows: number, vector: readonly number[]): number[] {
  return Array.from({ length: rows }, (_, row) =>
    vector.reduce((sum, value, column) => sum + value * valueAt(matrix, row * vector.length + column), 0),
  );
}

function expectedOutput(token: readonly number[]): number[] {
  const gate = multiply("gate", INTERMEDIATE_SIZE, token);
  const up = multiply("up", INTERMEDIATE_SIZE, token);
  const neurons = gate.map((value, index) => (value / (1 + Math.exp(-value))) * up[index]);
  return multiply("down", HIDDEN_SIZE, neurons);
}

async function actualOutputs(
  backend: Pick<Backend, "run">,
  expert: Expert,
  tokens: number[][],
): Promise<Float32Array> {
  const data = new Uint8Array(Float32Array.from(tokens.flat()).buffer);
  const { outputs } = await backend.run([
    { expert, input: { dtype: "fp32", shape: [tokens.length, HIDDEN_SIZE], data } },
  ]);
  return new Float32Array(Uint8Array.from(outputs[0].data).buffer);
}

/** Runs the expert in each weight format, and throws on a wrong answer. Returns the kernels that ran. */
export async function checkAnswers(
  backend: Pick<Backend, "load" | "run">,
  formats: readonly FloatFormat[],
): Promise<string[]> {
  const tokens = Array.from({ length: Math.max(...BATCH_SIZES) }, (_, row) => tokenAt(row));
  const expected = tokens.flatMap(expectedOutput);
  const largestOutput = Math.max(...expected.map(Math.abs));

  const kernels = new Set<string>();
  for (const format of formats) {
    const expert = await backend.load(weightsIn(format));
    kernels.add(expert.kernel);
    const tolerance = tolerances[ROUNDING_KERNELS.test(expert.kernel) ? format : "fp32"];
    for (const batchSize of BATCH_SIZES) {
      const actual = await actualOutputs(backend, expert, tokens.slice(0, batchSize));
      const differences = expected
        .slice(0, batchSize * HIDDEN_SIZE)
        .map((value, i) => Math.abs(value - actual[i]));
      const error = Math.max(...differences) / largestOutput;
      if (Number.isNaN(error) || error > tolerance) {
        throw new Error(`wrong answer in ${format}: off by ${(100 * error).toPrecision(2)}%`);
      }
    }
  }
  return [...kernels];
}
