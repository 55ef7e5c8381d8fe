// A pass for the backends that compute in fp32, on a contiguous batch for each expert.
// It makes a row of each slot, sorts the rows by expert, and copies them into waves of a bounded size. The backend
// computes each wave, and the results are weighted and added into the jobs' outputs.
import { elementCount, fromFloat32, toFloat32 } from "@llmkit/tensor";
import { type DriverJob, SKIPPED_SLOT } from "./driver.js";

/** A wave ends once it has this many floats. It bounds the copies of the tokens, which top-k multiplies. */
const WAVE_FLOATS = 2 ** 22;

/** One expert's tokens, which lie together in a wave. */
export interface ExpertBatch {
  /** The driver's number for the expert. */
  expert: number;
  /** The number of its tokens times the hidden size. */
  floats: number;
}

export interface WaveResult {
  /** Each token's output, in the place that the token had. */
  outputs: Float32Array;
  /** Time that does not count as computing, such as sending the tokens to another process. */
  overheadMs?: number;
}

export type ComputeWave = (batches: ExpertBatch[], tokens: Float32Array) => Promise<WaveResult>;

/** One token through one expert. */
interface SlotRow {
  expert: number;
  input: Float32Array;
  /** Where the result, times `weight`, is added. */
  output: Float32Array;
  weight: number;
}

interface Wave {
  rows: SlotRow[];
  batches: ExpertBatch[];
  floats: number;
}

/** Fills the jobs' outputs, and returns the milliseconds that it took. */
export async function runInFloat32(
  jobs: readonly DriverJob[],
  computeWave: ComputeWave,
  signal?: AbortSignal,
): Promise<number> {
  const started = performance.now();
  const sums = jobs.map(({ output }) => new Float32Array(elementCount(output.shape)));
  const rows = jobs.flatMap((job, index) => rowsOf(job, sums[index]));
  rows.sort((a, b) => a.expert - b.expert);

  let overheadMs = 0;
  for (const wave of wavesOf(rows)) {
    signal?.throwIfAborted();
    const result = await computeWave(wave.batches, gatherTokens(wave));
    overheadMs += result.overheadMs ?? 0;
    addOutputs(wave, result.outputs);
  }

  for (const [index, { output }] of jobs.entries()) {
    output.data.set(fromFloat32(sums[index], output.dtype).data);
  }
  return performance.now() - started - overheadMs;
}

function rowsOf({ input, slots, weights }: DriverJob, sums: Float32Array): SlotRow[] {
  const tokens = toFloat32(input);
  const hiddenSize = input.shape[input.shape.length - 1];
  const topK = slots.length / (tokens.length / hiddenSize);
  const rowAt = (matrix: Float32Array, row: number) =>
    matrix.subarray(row * hiddenSize, (row + 1) * hiddenSize);

  const rows: SlotRow[] = [];
  for (const [slot, expert] of slots.entries()) {
    if (expert === SKIPPED_SLOT) continue;
    const token = Math.floor(slot / topK);
    const output = rowAt(sums, weights ? token : slot);
    rows.push({ expert, input: rowAt(tokens, token), output, weight: weights?.[slot] ?? 1 });
  }
  return rows;
}

function* wavesOf(sortedRows: readonly SlotRow[]): Generator<Wave> {
  let wave: Wave = { rows: [], batches: [], floats: 0 };
  for (const row of sortedRows) {
    const lastBatch = wave.batches.at(-1);
    if (lastBatch?.expert === row.expert) lastBatch.floats += row.input.length;
    else wave.batches.push({ expert: row.expert, floats: row.input.length });
    wave.rows.push(row);
    wave.floats += row.input.length;

    if (wave.floats >= WAVE_FLOATS) {
      yield wave;
      wave = { rows: [], batches: [], floats: 0 };
    }
  }
  if (wave.rows.length > 0) yield wave;
}

function gatherTokens({ rows, floats }: Wave): Float32Array {
  const tokens = new Float32Array(floats);
  let offset = 0;
  for (const { input } of rows) {
    tokens.set(input, offset);
    offset += input.length;
  }
  return tokens;
}

function addOutputs({ rows }: Wave, outputs: Float32Array): void {
  let offset = 0;
  for (const { output, weight } of rows) {
    for (let i = 0; i < output.length; i++) output[i] += weight * outputs[offset + i];
    offset += output.length;
  }
}
