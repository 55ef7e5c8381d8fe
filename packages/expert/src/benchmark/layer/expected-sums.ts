// The right answers to a cycle of layer requests. Each expert that the cycle uses is computed once in float64, for
// the few distinct tokens. A row's answer is then the weighted sum of its experts' outputs for its token.
import { type Reference, referenceForward, type WeightSource } from "@llmkit/expert-compute";
import { type Tensor, toFloat32 } from "@llmkit/tensor";
import type { Expected } from "../checker.js";
import { expertKey, expertsOf, type LayerRequest } from "./requests.js";

/** Each expert's outputs for the distinct tokens, by `expertKey`. */
export type References = Map<number, Reference>;

export interface ExpectedSumOptions {
  source: WeightSource;
  /** Holds the outputs from earlier cases, and gets the new ones. */
  references: References;
  tolerance: number;
  onProgress(done: number, total: number): void;
  signal?: AbortSignal;
}

export async function expectedSums(
  cycle: readonly LayerRequest[],
  distinctTokens: Tensor,
  options: ExpectedSumOptions,
): Promise<Expected> {
  const { references, tolerance } = options;
  await addMissingReferences(cycle, distinctTokens, options);

  const hiddenSize = distinctTokens.shape[1];
  const rowCount = cycle.length * cycle[0].expectedRows.length;
  const outputs = new Float32Array(rowCount * hiddenSize);
  // The experts' outputs are independent, so a sum's typical size is the root of the sum of their squares.
  const squaredScales = new Float64Array(rowCount);
  for (const { layer, routing, tokens, expectedRows } of cycle) {
    for (const [slot, id] of routing.ids.entries()) {
      if (id < 0) continue;
      const row = Math.floor(slot / routing.topK);
      const weight = routing.weights[slot];
      const { outputs: expertOutputs, scale } = references.get(expertKey(layer, id)) as Reference;
      const from = tokens[row] * hiddenSize;
      const to = expectedRows[row] * hiddenSize;
      for (let i = 0; i < hiddenSize; i++) outputs[to + i] += weight * expertOutputs[from + i];
      squaredScales[expectedRows[row]] += (weight * scale) ** 2;
    }
  }
  return { outputs, scaleOf: (row) => Math.sqrt(squaredScales[row]), tolerance };
}

async function addMissingReferences(
  cycle: readonly LayerRequest[],
  distinctTokens: Tensor,
  { source, references, onProgress, signal }: ExpectedSumOptions,
): Promise<void> {
  const missingByKey = new Map<number, { key: number; layer: number; expert: number }>();
  for (const request of cycle) {
    for (const expert of expertsOf(request)) {
      const key = expertKey(request.layer, expert);
      if (!references.has(key)) missingByKey.set(key, { key, layer: request.layer, expert });
    }
  }
  const missing = [...missingByKey.values()].sort((a, b) => a.key - b.key);
  for (const [done, { key, layer, expert }] of missing.entries()) {
    onProgress(done, missing.length);
    const weights = await source.weightsOf(layer, expert);
    references.set(key, await referenceForward(weights, toFloat32(distinctTokens), signal));
  }
}
