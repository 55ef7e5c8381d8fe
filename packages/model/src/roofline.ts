// The time of a decode step and of a prefill on an idle replica, from the model of a step in step/.

import type { ModelShape } from "./shape.js";
import { fittedStepConstants } from "./step/fitted.js";
import { type PlacementOptions, placeModel } from "./step/placement.js";
import { StepTimer } from "./step/timer.js";

export interface RooflineOptions extends PlacementOptions {}

export interface Roofline {
  /** The tokens that the KV cache holds, over all groups. It is 0 if the weights do not fit. */
  kvTokens: number;
  /** The weights on each GPU. */
  weightBytes: number;
  /** The time of one step for `batch` requests over all groups, each with `context` tokens. */
  decodeMs(batch: number, context: number): number;
  /** The time to the first token, for one request of `tokens` in each group. */
  prefillMs(tokens: number): number;
}

export function roofline(model: ModelShape, options: RooflineOptions): Roofline {
  const placement = placeModel(model, options);
  const { attentionDp, memory, cache } = placement;
  const timer = new StepTimer(placement, fittedStepConstants);
  return {
    kvTokens: attentionDp * Math.max(0, Math.floor(memory.kvBytes / cache.bytesPerToken)),
    weightBytes: memory.expertBytes + memory.otherWeightBytes,
    decodeMs: (batch, context) =>
      timer.stepMs({
        decodes: Math.ceil(batch / attentionDp),
        decodeContext: context,
        prefillTokens: 0,
        prefillContext: 0,
        allTokens: batch,
      }),
    prefillMs: (tokens) =>
      timer.frontEndMs(tokens) +
      timer.stepMs({ decodes: 0, decodeContext: 0, prefillTokens: tokens, prefillContext: tokens / 2 }),
  };
}
