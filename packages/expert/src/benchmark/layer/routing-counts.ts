// Routing that was recorded as each expert's count of tokens, and tokens drawn so as to have those counts.
import { groupBy, type LeftOutRows, maxOf, type RowPlace, streamKey, sum, uniformAt } from "@llmkit/core";
import { countUp, type Layout } from "@llmkit/expert-compute";
import { streams } from "../random-streams.js";
import { addUp, type LayerCounts } from "./hottest.js";
import { checkLayer, type RoutingRow } from "./routing-row.js";
import type { Visit } from "./visit.js";

export type CountRow = RoutingRow & Required<Pick<RoutingRow, "counted">>;

export interface CountedLayer {
  /** One part for each domain. */
  counts: LayerCounts;
  /** Where its rows are in the file. */
  places: RowPlace[];
}

/** Counts that name no layer are under `undefined`. */
export function countLayers(
  rows: CountRow[],
  layout: Layout,
  leftOut: LeftOutRows,
): Map<number | undefined, CountedLayer> {
  for (const row of rows) checkRow(row);
  const layers = new Map<number | undefined, CountedLayer>();
  for (const layerRows of groupBy(rowsOfModel(rows, layout, leftOut), ({ layer }) => String(layer))) {
    const layer = checkLayer(layerRows[0], layout);
    const domains = groupBy(layerRows, ({ counted }) => counted.domain);
    const counts = domains.map((each) => countsOf(each, layout)).filter((part) => part.some(Boolean));
    const usedExperts = counts.length === 0 ? 0 : addUp(counts).filter(Boolean).length;
    if (usedExperts < layout.topK) {
      const subject = layer === undefined ? "it" : `layer ${layer}`;
      throw new Error(`${subject} has tokens for ${usedExperts} experts, but top-k is ${layout.topK}`);
    }
    layers.set(layer, { counts, places: layerRows.map(({ place }) => place) });
  }
  return layers;
}

function expertOf({ experts }: CountRow): number {
  return (experts as number[])[0];
}

function checkRow(row: CountRow): void {
  const isWhole = (value: number): boolean => Number.isSafeInteger(value) && value >= 0;
  const hasOneExpert = (row.experts as number[]).length === 1 && isWhole(expertOf(row));
  if (!hasOneExpert || !isWhole(row.counted.count)) {
    throw new Error(`${row.where} is not one expert's id and a whole count`);
  }
}

/** A file may hold several models, and the one with this model's number of experts is taken. */
function rowsOfModel(rows: CountRow[], { numExperts }: Layout, leftOut: LeftOutRows): CountRow[] {
  const models = groupBy(rows, ({ counted }) => counted.model).map((modelRows) => ({
    name: modelRows[0].counted.model ? JSON.stringify(modelRows[0].counted.model) : "it",
    modelRows,
    experts: maxOf(modelRows.map(expertOf)) + 1,
  }));
  const fitting = models.filter(({ experts }) => experts === numExperts);
  if (fitting.length === 0) {
    const found = models.map(({ name, experts }) => `${name} has ${experts}`).join(" and ");
    throw new Error(`a layer of the model has ${numExperts} experts, but ${found}`);
  }
  if (fitting.length > 1) {
    throw new Error(
      `${fitting.map(({ name }) => name).join(" and ")} have ${numExperts} experts each; keep the rows of one`,
    );
  }
  for (const { name, modelRows } of models.filter((model) => model !== fitting[0])) {
    const places = modelRows.map(({ place }) => place);
    leftOut.addMany(places.length, places, `it is of the model ${name}`);
  }
  return fitting[0].modelRows;
}

function countsOf(rows: CountRow[], { numExperts }: Layout): Float64Array {
  const counts = new Float64Array(numExperts);
  for (const row of rows) counts[expertOf(row)] += row.counted.count;
  return counts;
}

/** Each expert's chance to be among a token's, in proportion to its count. None exceeds 1, and they add up to top-k. */
export function chancesOf(counts: Float64Array, topK: number): Float64Array {
  const chances = new Float64Array(counts.length);
  let slotsLeft = topK;
  let countLeft = sum([...counts]);
  for (const expert of countUp(counts.length).sort((a, b) => counts[b] - counts[a])) {
    if (counts[expert] === 0) break;
    chances[expert] = Math.min(1, (slotsLeft * counts[expert]) / countLeft);
    slotsLeft -= chances[expert];
    countLeft -= counts[expert];
  }
  return chances;
}

/**
 * Systematic sampling (Madow, 1949): the chances lie end to end in a random order, and a token takes the experts at
 * top-k points that are 1 apart. Drawing one expert after another would give the hottest ones too few tokens.
 */
export function drawByChances(chances: Float64Array, topK: number, seed: number, visit: Visit): Int32Array {
  const key = streamKey(seed, streams.expertChoice, visit.layer, visit.visit);
  const order = countUp(chances.length).filter((expert) => chances[expert] > 0);
  const ids = new Int32Array(visit.tokens * topK);
  let draws = 0;
  for (let token = 0; token < visit.tokens; token++) {
    const offset = uniformAt(key, draws++);
    let reached = 0;
    let slot = 0;
    for (let index = 0; slot < topK; index++) {
      // The order is shuffled as it is walked, by Fisher and Yates's method.
      const picked = index + Math.floor(uniformAt(key, draws++) * (order.length - index));
      const expert = order[picked];
      order[picked] = order[index];
      order[index] = expert;
      reached += chances[expert];
      // Rounding may leave the sum just short of the last point.
      const isNeeded = order.length - index === topK - slot;
      if (reached <= offset + slot && !isNeeded) continue;
      ids[token * topK + slot] = expert;
      slot++;
    }
  }
  return ids;
}
