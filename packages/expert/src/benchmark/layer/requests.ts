// The cycle of requests that a layer benchmark sends. It is drawn beforehand, so that drawing is not timed.
import type { Holding, Routing } from "@llmkit/expert-compute";
import type { Tensor } from "@llmkit/tensor";
import { type Batch, makeBatches } from "../workload.js";
import type { Router } from "./routing.js";
import type { Visit } from "./visit.js";

/** A layer's batches are made of few distinct tokens, since the reference takes each through every expert. */
export const DISTINCT_LAYER_TOKENS = 4;

// These three limits bound the time to draw the cycle, and the memory of its right answers.
const MAX_CYCLE_REQUESTS = 1024;
const MAX_CYCLE_TOKENS = 2 ** 16;
const MAX_CYCLE_VALUES = 2 ** 23;

/** Two requests that differ are needed to catch a reply to the wrong one. */
const MIN_CYCLE_REQUESTS = 2;

/** No layer has more experts, so that `expertKey` is unique. */
const MAX_EXPERTS = 2 ** 16;

export interface LayerRequest extends Batch {
  layer: number;
  /** What the routing was drawn for. */
  visit: Visit;
  routing: Required<Routing>;
  /** For each row, which of the distinct tokens it is. */
  tokens: Uint32Array;
}

export interface CycleOptions extends Holding {
  seed: number;
  batchSize: number;
  numRequests: number;
}

/** Each request goes to the next layer. */
export function makeCycle(distinctTokens: Tensor, router: Router, options: CycleOptions): LayerRequest[] {
  const { seed, batchSize, layers } = options;
  const length = cycleLength(distinctTokens.shape[1], options);
  const batches = makeBatches(seed, distinctTokens, batchSize);
  const servedExperts = new Set(options.experts);
  return Array.from({ length }, (_, index) => {
    const layer = layers[index % layers.length];
    const visit = {
      layer,
      visit: Math.floor(index / layers.length),
      visits: Math.ceil(length / layers.length),
      tokens: batchSize,
    };
    const routing = router.draw(visit);
    for (const [slot, id] of routing.ids.entries()) {
      if (servedExperts.has(id)) continue;
      routing.ids[slot] = -1;
      routing.weights[slot] = 0;
    }
    const { input, expectedRows: tokens } = batches[index % batches.length];
    // Every row of the cycle has its own routing, and so its own right answer.
    const expectedRows = tokens.map((_, row) => index * batchSize + row);
    return { input, layer, visit, routing, tokens, expectedRows };
  });
}

/** As many whole rounds of the layers as the limits allow, and at least one, unless fewer requests are sent. */
function cycleLength(hiddenSize: number, { batchSize, numRequests, layers }: CycleOptions): number {
  const limit = Math.min(
    MAX_CYCLE_REQUESTS,
    MAX_CYCLE_TOKENS / batchSize,
    MAX_CYCLE_VALUES / (batchSize * hiddenSize),
  );
  const rounds = Math.max(1, Math.floor(Math.max(MIN_CYCLE_REQUESTS, limit) / layers.length));
  return Math.min(numRequests, rounds * layers.length);
}

/** One number for an expert of a layer. The keys sort by layer and then by expert. */
export function expertKey(layer: number, expert: number): number {
  return layer * MAX_EXPERTS + expert;
}

/** The experts that a request reads, in the order in which a pass reads them. */
export function expertsOf({ routing }: LayerRequest): number[] {
  return [...new Set(routing.ids)].filter((id) => id >= 0).sort((a, b) => a - b);
}
