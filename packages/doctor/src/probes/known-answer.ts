import { streamKey, uniformAt } from "@llmkit/core";
import type { Backend, ExpertShape, MatrixName } from "@llmkit/expert-compute";

// No multiple of a register tile, so that the edges run too.
const [HIDDEN, INTERMEDIATE] = [72, 104];
const BATCHES = [1, 19];
const columnsOf = { gate: HIDDEN, up: HIDDEN, down: INTERMEDIATE };
const streams = { gate: 0, up: 1, down: 2, input: 3 };

/** Sixty-fourths from -1/4 to 1/4, which every dtype holds exactly. */
const valueAt = (stream: keyof typeof streams, index: number): number =>
  Math.round(32 * uniformAt(streamKey(1, streams[stream]), index) - 16) / 64;

function multiply(matrix: MatrixName, rows: number, vector: readonly number[]): number[] {
  return Array.from({ length: rows }, (_, row) =>
    vector.reduce((sum, value, column) => sum + value * valueAt(matrix, row * vector.length + column), 0),
  );
}

function expertOf(token: readonly number[]): number[] {
  const up = multiply("up", INTERMEDIATE, token);
  const active = multiply("gate", INTERMEDIATE, token).map(
    (gate, at) => (gate / (1 + Math.exp(-gate))) * up[at],
  );
  return multiply("down", HIDDEN, active);
}

/** Runs a small expert in each dtype, and throws on a wrong answer. Returns the kernels that ran. */
export async function checkAnswers(
  backend: Pick<Backend, "load" | "run">,
  dtypes: readonly ExpertShape["dtype"][],
): Promise<string[]> {
  const tokens = Array.from({ length: Math.max(...BATCHES) }, (_, row) =>
    Array.from({ length: HIDDEN }, (_, column) => 4 * valueAt("input", row * HIDDEN + column)),
  );
  const expected = tokens.flatMap(expertOf);
  const scale = Math.max(...expected.map(Math.abs));
  const kernels = new Set<string>();
  for (const dtype of dtypes) {
    const expert = await backend.load({
      hiddenSize: HIDDEN,
      intermediateSize: INTERMEDIATE,
      dtype,
      readRows(matrix, firstRow, into) {
        for (const at of into.keys()) into[at] = valueAt(matrix, firstRow * columnsOf[matrix] + at);
      },
    });
    kernels.add(expert.kernel);
    // That kernel alone rounds its activations.
    const tolerance = expert.kernel === "avx512-bf16" ? 2e-2 : 1e-4;
    for (const batch of BATCHES) {
      const data = new Uint8Array(Float32Array.from(tokens.slice(0, batch).flat()).buffer);
      const { outputs } = await backend.run([
        { expert, input: { dtype: "fp32", shape: [batch, HIDDEN], data } },
      ]);
      const answer = new Float32Array(Uint8Array.from(outputs[0].data).buffer);
      const error =
        Math.max(...expected.slice(0, batch * HIDDEN).map((value, at) => Math.abs(value - answer[at]))) /
        scale;
      if (!(error <= tolerance))
        throw new Error(`wrong answer in ${dtype}: off by ${(100 * error).toPrecision(2)}%`);
    }
  }
  return [...kernels];
}
