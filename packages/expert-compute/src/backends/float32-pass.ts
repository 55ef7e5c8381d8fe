// For backends that compute in fp32, on a contiguous batch for each expert.
import { elementCount, fromFloat32, toFloat32 } from "@llmkit/tensor";
import type { Work } from "./types.js";

// Bounds the copies of the tokens, which top-k multiplies.
const WAVE_FLOATS = 2 ** 22;

/** An expert's number, and how many floats of the wave are its tokens. */
export type Group = [expert: number, floats: number];

/** Gives each token's output in its place. `idleMs` is time that was not the work's, such as a hand-over. */
export type ComputeWave = (
  groups: Group[],
  tokens: Float32Array,
) => Promise<{ values: Float32Array; idleMs?: number }>;

interface Row {
  expert: number;
  input: Float32Array;
  output: Float32Array;
  weight: number;
}

/** Returns the milliseconds that it took. */
export async function runInFloat32(
  work: readonly Work[],
  compute: ComputeWave,
  signal?: AbortSignal,
): Promise<number> {
  let started = performance.now();
  const outputs = work.map(({ output }) => new Float32Array(elementCount(output.shape)));
  const rows = work
    .flatMap((each, index) => rowsOf(each, outputs[index]))
    .sort((a, b) => a.expert - b.expert);
  for (const { wave, groups, floats } of wavesOf(rows)) {
    signal?.throwIfAborted();
    const tokens = new Float32Array(floats);
    let at = 0;
    for (const { input } of wave) {
      tokens.set(input, at);
      at += input.length;
    }
    const { values, idleMs = 0 } = await compute(groups, tokens);
    started += idleMs;
    at = 0;
    for (const { output, weight } of wave)
      for (let i = 0; i < output.length; i++) output[i] += weight * values[at++];
  }
  for (const [index, { output }] of work.entries())
    output.data.set(fromFloat32(outputs[index], output.dtype).data);
  return performance.now() - started;
}

function rowsOf({ input, slots, weights }: Work, outputs: Float32Array): Row[] {
  const [values, hidden] = [toFloat32(input), input.shape[input.shape.length - 1]];
  const topK = slots.length / (values.length / hidden);
  const rowAt = (matrix: Float32Array, row: number) => matrix.subarray(row * hidden, (row + 1) * hidden);
  return Array.from(slots, (expert, slot) => {
    const token = Math.floor(slot / topK);
    const output = rowAt(outputs, weights ? token : slot);
    return { expert, input: rowAt(values, token), output, weight: weights?.[slot] ?? 1 };
  }).filter(({ expert }) => expert >= 0);
}

function* wavesOf(rows: Row[]): Generator<{ wave: Row[]; groups: Group[]; floats: number }> {
  for (let next = 0; next < rows.length; ) {
    const [first, groups] = [next, [] as Group[]];
    let floats = 0;
    for (; next < rows.length && floats < WAVE_FLOATS; next++) {
      const { expert, input } = rows[next];
      if (groups.at(-1)?.[0] !== expert) groups.push([expert, 0]);
      groups[groups.length - 1][1] += input.length;
      floats += input.length;
    }
    yield { wave: rows.slice(first, next), groups, floats };
  }
}
