// Chooses which experts each token of a request goes through: by a seeded draw, or from a recording.
import { streamKey, uniformAt } from "@llmkit/core";
import { countUp, ExpertError, type Layout, type Routing } from "@llmkit/expert-compute";
import type { Case, Warning } from "@llmkit/results";
import { DEFAULT_SKEW } from "../../option-table.js";
import { streams } from "../random-streams.js";
import { addUp, hottestTable } from "./hottest.js";
import { countHalves, layerOf, replayIds, replayWarnings } from "./replay.js";
import { type CountedLayer, chancesOf, drawByChances } from "./routing-counts.js";
import { type Recording, readRecording } from "./routing-file.js";
import type { Visit } from "./visit.js";

/** Added to each weight before the weights are normalised, so that no expert's output is too small to be checked. */
const MIN_RAW_WEIGHT = 0.25;

export interface Router {
  /** The case's params that describe the routing. */
  params: Record<string, unknown>;
  /** The layers that a recording has, if it names its layers. */
  layers?: number[];
  /** Identifies a recording's content. */
  fingerprint?: string;
  /** What the whole of a recording shows. */
  tables?: Case["tables"];
  draw(visit: Visit): Required<Routing>;
  /** Counts and names the rows of a recording that none of these visits replays. */
  warnings?(visits: readonly Visit[]): Warning[];
}

export async function openRouter(
  layout: Layout,
  seed: number,
  options: { routing?: string; skew?: number },
): Promise<Router> {
  const { topK } = layout;
  const hasSkew = options.skew !== undefined;
  const routing = options.routing ?? (hasSkew ? "skewed" : "uniform");
  if (hasSkew && routing !== "skewed") {
    throw ExpertError.invalidOption("skew", "applies to skewed routing only");
  }

  const withWeights = (ids: Int32Array, visit: Visit): Required<Routing> => ({
    topK,
    ids,
    weights: drawWeights(topK, seed, visit),
  });
  if (routing === "uniform") {
    return { params: { routing }, draw: (visit) => withWeights(drawIds(layout, seed, 0, visit), visit) };
  }
  if (routing === "skewed") {
    const skew = options.skew ?? DEFAULT_SKEW;
    return {
      params: { routing, skew },
      draw: (visit) => withWeights(drawIds(layout, seed, skew, visit), visit),
    };
  }

  const recording = await readRecording(routing, layout);
  const namesLayers = !recording.layers.has(undefined);
  const layers = namesLayers ? layout.moeLayers.filter((layer) => recording.layers.has(layer)) : undefined;
  if (recording.kind === "counts") {
    const chancesAt = (visit: Visit): Float64Array =>
      chancesOf(addUp(layerOf(recording, visit).counts), topK);
    return {
      params: { routing: "counted", routingHash: recording.hash },
      layers,
      fingerprint: recording.hash,
      tables: { hottest: hottestTable([...recording.layers.values()].map(({ counts }) => counts)) },
      draw: (visit) => withWeights(drawByChances(chancesAt(visit), topK, seed, visit), visit),
      warnings: (visits) => countWarnings(recording, visits),
    };
  }
  return {
    params: { routing: "replayed", routingHash: recording.hash },
    layers,
    fingerprint: recording.hash,
    tables: {
      hottest: hottestTable([...recording.layers.values()].map((layer) => countHalves(layer, layout))),
    },
    draw: (visit) => withWeights(replayIds(recording, topK, visit), visit),
    warnings: (visits) => replayWarnings(recording, visits),
  };
}

function countWarnings(recording: Recording<CountedLayer>, visits: readonly Visit[]): Warning[] {
  const leftOut = recording.leftOut.copy();
  const visited = new Set(visits.map((visit) => layerOf(recording, visit)));
  for (const layer of recording.layers.values()) {
    if (!visited.has(layer)) leftOut.addMany(layer.places.length, layer.places, "its layer was not run");
  }
  return leftOut.warnings();
}

/**
 * Draws each token's experts without replacement, by Zipf's law: the expert of rank r has a chance in proportion
 * to 1 / r^skew. Each layer ranks its experts in a random order of its own. A skew of 0 is uniform.
 */
function drawIds(
  { numExperts, topK }: Layout,
  seed: number,
  skew: number,
  { layer, visit, tokens }: Visit,
): Int32Array {
  const popularityKey = streamKey(seed, streams.expertPopularity, layer);
  const choiceKey = streamKey(seed, streams.expertChoice, layer, visit);
  const expertByRank = countUp(numExperts).sort(
    (a, b) => uniformAt(popularityKey, a) - uniformAt(popularityKey, b),
  );
  const chances = Float64Array.from(expertByRank, (_, rank) => (rank + 1) ** -skew);
  const ids = new Int32Array(tokens * topK);
  // These are the current token's chances, with 0 for each expert that it has already drawn.
  const remaining = new Float64Array(numExperts);
  for (let slot = 0; slot < ids.length; slot++) {
    if (slot % topK === 0) remaining.set(chances);
    const rank = pickByChance(remaining, uniformAt(choiceKey, slot));
    remaining[rank] = 0;
    ids[slot] = expertByRank[rank];
  }
  return ids;
}

/** Roulette-wheel selection: the index at which the running sum of `chances` reaches `uniform` times their total. */
function pickByChance(chances: Float64Array, uniform: number): number {
  let total = 0;
  for (let index = 0; index < chances.length; index++) total += chances[index];
  let target = total * uniform;
  let picked = 0;
  for (let index = 0; index < chances.length && target > 0; index++) {
    // Rounding may carry the walk past the last chance, and an index without one must never be picked.
    if (chances[index] > 0) picked = index;
    target -= chances[index];
  }
  return picked;
}

/** Each token's weights add up to 1. Their values cost no time, and differ so that a worker that mixes them up is caught. */
function drawWeights(topK: number, seed: number, { layer, visit, tokens }: Visit): Float32Array {
  const key = streamKey(seed, streams.routingWeights, layer, visit);
  const weights = new Float32Array(tokens * topK).map((_, slot) => MIN_RAW_WEIGHT + uniformAt(key, slot));
  for (let first = 0; first < weights.length; first += topK) {
    const tokenWeights = weights.subarray(first, first + topK);
    const sum = tokenWeights.reduce((total, weight) => total + weight);
    tokenWeights.set(tokenWeights.map((weight) => weight / sum));
  }
  return weights;
}
