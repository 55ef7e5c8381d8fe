// Batches are drawn from a few distinct tokens. A dense pass costs the same whatever the values, and the
// float64 reference then takes a second, not a minute, so every token of every reply can be checked.

import { normalAt, streamKey, uniformAt } from "@llmkit/system";
import { type DType, fromFloat32, type Tensor } from "@llmkit/tensor";

const DISTINCT_TOKENS = 8;
const BATCH_BYTES_KEPT = 32 * 2 ** 20;
// Streams 0 to 2 make the weights.
const TOKEN_STREAM = 3;
const ORDER_STREAM = 4;

export interface Batch {
  input: Tensor;
  /** For each row, which of the distinct tokens it is. */
  order: Uint8Array;
}

/** Standard normal, like `torch.randn`. */
export function distinctTokens(seed: number, hiddenSize: number, dtype: DType): Tensor {
  const key = streamKey(seed, TOKEN_STREAM);
  const values = new Float32Array(DISTINCT_TOKENS * hiddenSize).map((_, i) => normalAt(key, i));
  return fromFloat32(values, dtype, [DISTINCT_TOKENS, hiddenSize]);
}

/** Batches to send in turn. They all differ, so a reply to the wrong request is caught. */
export function makeBatches(seed: number, tokens: Tensor, batchSize: number): Batch[] {
  const rowBytes = tokens.data.length / DISTINCT_TOKENS;
  const count = Math.max(2, Math.min(DISTINCT_TOKENS, Math.floor(BATCH_BYTES_KEPT / (batchSize * rowBytes))));
  return Array.from({ length: count }, (_, index) => {
    const key = streamKey(seed, ORDER_STREAM, index);
    const order = new Uint8Array(batchSize).map((_, row) =>
      row === 0 ? index : uniformAt(key, row) * DISTINCT_TOKENS,
    );
    const data = new Uint8Array(batchSize * rowBytes);
    for (const [row, token] of order.entries()) {
      data.set(tokens.data.subarray(token * rowBytes, (token + 1) * rowBytes), row * rowBytes);
    }
    return { input: { dtype: tokens.dtype, shape: [batchSize, tokens.shape[1]], data }, order };
  });
}
