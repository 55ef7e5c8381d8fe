// The cycle of requests that a layer benchmark sends, and their right answers.

import {
  type Holding,
  type Reference,
  type Routing,
  referenceForward,
  type WeightSource,
} from "@llmkit/expert-compute";
import { type Tensor, toFloat32 } from "@llmkit/tensor";
import type { Expected } from "../checker.js";
import { type Batch, makeBatches } from "../workload.js";
import type { Router, Visit } from "./routing.js";

/** Few, since the reference takes each through every expert. */
export const LAYER_TOKENS = 4;
// These bound the time to draw the cycle, and the memory of its answers.
const [MAX_STEPS, MAX_CYCLE_TOKENS, MAX_CYCLE_VALUES] = [1024, 2 ** 16, 2 ** 23];

export interface Step extends Batch {
  layer: number;
  /** What the routing was drawn for. */
  visit: Visit;
  routing: Required<Routing>;
  /** For each row, which of the distinct tokens it is. */
  tokens: Batch["order"];
}

export interface Cycle extends Holding {
  seed: number;
  batchSize: number;
  numRequests: number;
}

/** Each request goes to the next layer. */
export function makeSteps(
  distinct: Tensor,
  router: Router,
  { seed, batchSize, numRequests, layers, experts }: Cycle,
): Step[] {
  const most = Math.min(
    MAX_STEPS,
    MAX_CYCLE_TOKENS / batchSize,
    MAX_CYCLE_VALUES / (batchSize * distinct.shape[1]),
  );
  const count = Math.min(
    numRequests,
    layers.length * Math.max(1, Math.floor(Math.max(2, most) / layers.length)),
  );
  const [batches, served] = [makeBatches(seed, distinct, batchSize), new Set(experts)];
  return Array.from({ length: count }, (_, index) => {
    const layer = layers[index % layers.length];
    const visit = {
      layer,
      visit: Math.floor(index / layers.length),
      visits: Math.ceil(count / layers.length),
      tokens: batchSize,
    };
    const routing = router.draw(visit);
    for (const [slot, id] of routing.ids.entries()) {
      if (!served.has(id)) [routing.ids[slot], routing.weights[slot]] = [-1, 0];
    }
    const { input, order: tokens } = batches[index % batches.length];
    return { input, layer, visit, routing, tokens, order: tokens.map((_, row) => index * batchSize + row) };
  });
}

/** Names one expert of one layer. */
export function keyOf(layer: number, expert: number): number {
  return layer * 2 ** 16 + expert;
}

/** The experts that a request reads, in the order of a pass. */
export function expertsOf({ routing }: Step): number[] {
  return [...new Set(routing.ids)].filter((id) => id >= 0).sort((a, b) => a - b);
}

export interface Referee {
  source: WeightSource;
  /** Each expert's outputs for the distinct tokens, kept for the next case. */
  known: Map<number, Reference>;
  tolerance: number;
  onProgress(done: number, total: number): void;
  signal?: AbortSignal;
}

export async function expectSteps(
  steps: readonly Step[],
  distinct: Tensor,
  referee: Referee,
): Promise<Expected> {
  const { source, known, tolerance, onProgress, signal } = referee;
  const needed = new Map(
    steps.flatMap((step) => expertsOf(step).map((id) => [keyOf(step.layer, id), [step.layer, id]])),
  );
  const missing = [...needed].filter(([key]) => !known.has(key)).sort(([a], [b]) => a - b);
  for (const [done, [key, [layer, id]]] of missing.entries()) {
    onProgress(done, missing.length);
    known.set(key, await referenceForward(await source.weightsOf(layer, id), toFloat32(distinct), signal));
  }

  const hidden = distinct.shape[1];
  const squares = new Float64Array(steps.length * steps[0].order.length);
  const outputs = new Float32Array(squares.length * hidden);
  for (const { layer, routing, tokens, order } of steps) {
    for (const [slot, id] of routing.ids.entries()) {
      if (id < 0) continue;
      const [row, weight] = [Math.floor(slot / routing.topK), routing.weights[slot]];
      const { outputs: own, scale } = known.get(keyOf(layer, id)) as Reference;
      const [from, to] = [tokens[row] * hidden, order[row] * hidden];
      for (let i = 0; i < hidden; i++) outputs[to + i] += weight * own[from + i];
      squares[order[row]] += (weight * scale) ** 2;
    }
  }
  return { outputs, scaleOf: (row) => Math.sqrt(squares[row]), tolerance };
}
