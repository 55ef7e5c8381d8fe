// Which experts each token of a request goes through.

import { streamKey, uniformAt } from "@llmkit/core";
import { countUp, type Layout, type Routing } from "@llmkit/expert-compute";
import type { Warning } from "@llmkit/results";
import { invalidOption } from "../../options.js";
import type { LayerOptions } from "../options.js";
import { replayIds, replayWarnings } from "./replay.js";
import { readRecording } from "./routing-file.js";

// Streams 0 to 4 make the weights and the tokens.
const [POPULARITY_STREAM, CHOICE_STREAM, WEIGHT_STREAM] = [5, 6, 7];
const MAX_SKEW = 4;

/** The `visit`th of a cycle's `visits` requests to a layer. */
export interface Visit {
  layer: number;
  visit: number;
  visits: number;
  tokens: number;
}

export interface Router {
  /** What tells this workload from another. */
  params: Record<string, unknown>;
  /** Where it knows only some. */
  layers?: number[];
  /** Identifies a recording's content. */
  fingerprint?: string;
  draw(visit: Visit): Required<Routing>;
  /** Counts and names the rows of a recording that none of these visits replays. */
  warnings?(visits: readonly Visit[]): Warning[];
}

export async function openRouter(layout: Layout, seed: number, options: LayerOptions): Promise<Router> {
  const { routing = options.skew === undefined ? "uniform" : "skewed", skew = 1 } = options;
  if (!(skew >= 0 && skew <= MAX_SKEW))
    throw invalidOption("skew", `skew must be from 0 to ${MAX_SKEW}, got ${skew}`);
  if (options.skew !== undefined && routing !== "skewed")
    throw invalidOption("skew", "skew applies to skewed routing only");
  const drawing =
    (idsOf: (visit: Visit) => Int32Array): Router["draw"] =>
    (visit) => ({
      topK: layout.topK,
      ids: idsOf(visit),
      weights: drawWeights(
        streamKey(seed, WEIGHT_STREAM, visit.layer, visit.visit),
        visit.tokens,
        layout.topK,
      ),
    });
  if (routing === "uniform")
    return { params: { routing }, draw: drawing((visit) => drawIds(layout, seed, 0, visit)) };
  if (routing === "skewed")
    return { params: { routing, skew }, draw: drawing((visit) => drawIds(layout, seed, skew, visit)) };
  const recording = await readRecording(routing, layout);
  return {
    params: { routing: "replayed", routingHash: recording.hash },
    layers: recording.layers.has(undefined)
      ? undefined
      : layout.moeLayers.filter((layer) => recording.layers.has(layer)),
    draw: drawing((visit) => replayIds(recording, layout.topK, visit)),
    fingerprint: recording.hash,
    warnings: (visits) => replayWarnings(recording, visits),
  };
}

/** Without replacement, by Zipf's law over an order of the experts that each layer has for itself. */
function drawIds(
  { numExperts, topK }: Layout,
  seed: number,
  skew: number,
  { layer, visit, tokens }: Visit,
): Int32Array {
  const [orderKey, key] = [
    streamKey(seed, POPULARITY_STREAM, layer),
    streamKey(seed, CHOICE_STREAM, layer, visit),
  ];
  const order = countUp(numExperts).sort((a, b) => uniformAt(orderKey, a) - uniformAt(orderKey, b));
  const chances = Float64Array.from(order, (_, rank) => (rank + 1) ** -skew);
  const [ids, left] = [new Int32Array(tokens * topK), new Float64Array(numExperts)];
  for (let slot = 0; slot < ids.length; slot++) {
    if (slot % topK === 0) left.set(chances);
    let target = 0;
    for (let rank = 0; rank < numExperts; rank++) target += left[rank];
    target *= uniformAt(key, slot);
    let picked = 0;
    for (let rank = 0; rank < numExperts && target > 0; rank++) {
      if (left[rank] > 0) picked = rank;
      target -= left[rank];
    }
    left[picked] = 0;
    ids[slot] = order[picked];
  }
  return ids;
}

/** A token's add up to 1. They cost no time, and differ so that a worker that mixes them up is caught. */
function drawWeights(key: number, tokens: number, topK: number): Float32Array {
  const weights = new Float32Array(tokens * topK).map((_, slot) => 0.25 + uniformAt(key, slot));
  for (let first = 0; first < weights.length; first += topK) {
    const own = weights.subarray(first, first + topK);
    const sum = own.reduce((total, weight) => total + weight);
    own.set(own.map((weight) => weight / sum));
  }
  return weights;
}
