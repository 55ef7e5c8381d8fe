// Batches are drawn from a few distinct tokens. A dense pass costs the same whatever the values, and the
// float64 reference then takes a second, not a minute, so every token of every reply can be checked.

import { MIB, normalAt, streamKey, uniformAt } from "@llmkit/core";
import { type DType, fromFloat32, type Tensor } from "@llmkit/tensor";
import { pickRows } from "../client/split.js";
import { streams } from "./random-streams.js";

const DISTINCT_TOKENS = 8;

/** The batches of a case take about this much memory at most, unless two of them are larger. */
const MAX_BATCHES_BYTES = 32 * MIB;

/** Two batches that differ are needed to catch a reply to the wrong request. */
const MIN_BATCHES = 2;

export interface Batch {
  input: Tensor;
  /** For each row, which of the expected rows answers it. */
  expectedRows: Uint32Array;
}

/** Tokens whose values are standard normal, like those of `torch.randn`. */
export function distinctTokens(
  seed: number,
  hiddenSize: number,
  dtype: DType,
  count: number = DISTINCT_TOKENS,
): Tensor {
  const key = streamKey(seed, streams.tokenValues);
  const values = new Float32Array(count * hiddenSize).map((_, i) => normalAt(key, i));
  return fromFloat32(values, dtype, [count, hiddenSize]);
}

/** Batches to send in turn. They all differ, so a reply to the wrong request is caught. */
export function makeBatches(seed: number, tokens: Tensor, batchSize: number): Batch[] {
  const [tokenCount] = tokens.shape;
  const batchBytes = batchSize * (tokens.data.length / tokenCount);
  const fitting = Math.floor(MAX_BATCHES_BYTES / batchBytes);
  const batchCount = Math.max(MIN_BATCHES, Math.min(tokenCount, fitting));
  return Array.from({ length: batchCount }, (_, index) => {
    const key = streamKey(seed, streams.tokenOrder, index);
    const expectedRows = new Uint32Array(batchSize).map((_, row) =>
      Math.floor(uniformAt(key, row) * tokenCount),
    );
    // Each batch starts with another token, which is what makes them all differ.
    expectedRows[0] = index;
    return { input: pickRows(tokens, expectedRows), expectedRows };
  });
}
