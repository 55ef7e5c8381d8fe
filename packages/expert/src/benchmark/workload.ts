// Batches are drawn from a few distinct tokens. A dense pass costs the same whatever the values, and the
// float64 reference then takes a second, not a minute, so every token of every reply can be checked.

import { normalAt, streamKey, uniformAt } from "@llmkit/core";
import { type DType, fromFloat32, type Tensor } from "@llmkit/tensor";
import { pickRows } from "../client/split.js";

const DISTINCT_TOKENS = 8;
const BATCH_BYTES_KEPT = 32 * 2 ** 20;
// Streams 0 to 2 make the weights.
const TOKEN_STREAM = 3;
const ORDER_STREAM = 4;

export interface Batch {
  input: Tensor;
  /** For each row, which of the expected rows answers it. */
  order: Uint32Array;
}

/** Standard normal, like `torch.randn`. */
export function distinctTokens(
  seed: number,
  hiddenSize: number,
  dtype: DType,
  count: number = DISTINCT_TOKENS,
): Tensor {
  const key = streamKey(seed, TOKEN_STREAM);
  const values = new Float32Array(count * hiddenSize).map((_, i) => normalAt(key, i));
  return fromFloat32(values, dtype, [count, hiddenSize]);
}

/** Batches to send in turn. They all differ, so a reply to the wrong request is caught. */
export function makeBatches(seed: number, tokens: Tensor, batchSize: number): Batch[] {
  const [distinct] = tokens.shape;
  const rowBytes = tokens.data.length / distinct;
  const count = Math.max(2, Math.min(distinct, Math.floor(BATCH_BYTES_KEPT / (batchSize * rowBytes))));
  return Array.from({ length: count }, (_, index) => {
    const key = streamKey(seed, ORDER_STREAM, index);
    const order = new Uint32Array(batchSize).map((_, row) =>
      row === 0 ? index : uniformAt(key, row) * distinct,
    );
    return { input: pickRows(tokens, order), order };
  });
}
