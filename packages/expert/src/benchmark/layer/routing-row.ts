// A row of recorded routing, before its ids are checked against the model.
import { formatRanges, type RowPlace } from "@llmkit/core";
import type { Layout } from "@llmkit/expert-compute";

/** One token in one layer, or one expert's count of tokens. */
export interface RoutingRow {
  place: RowPlace;
  /** Names the row in an error. */
  where: string;
  layer?: unknown;
  experts: unknown;
  /** Present in a table of counts, where `experts` has one id. */
  counted?: { count: number; model: string; domain: string };
}

export function checkLayer({ where, layer }: RoutingRow, { moeLayers }: Layout): number | undefined {
  if (layer === undefined || moeLayers.includes(layer as number)) return layer as number | undefined;
  if (Number.isNaN(layer)) throw new Error(`${where} has a layer that is not a number`);
  throw new Error(
    `${where} has layer ${JSON.stringify(layer)}, not among the MoE layers ${formatRanges(moeLayers)}`,
  );
}

export function tokenPlace(token: number): Pick<RoutingRow, "place" | "where"> {
  return { place: { item: token + 1 }, where: `token ${token}` };
}

/**
 * For a token that is recorded in `recordedLayers` layers, the position of each MoE layer among them.
 * Engines record either the MoE layers alone, or all layers with filler for the dense ones.
 */
export function layerPositions(
  recordedLayers: number,
  { moeLayers }: Layout,
): { layer: number; position: number }[] {
  const hasOnlyMoeLayers = recordedLayers === moeLayers.length;
  if (!hasOnlyMoeLayers && recordedLayers <= moeLayers[moeLayers.length - 1]) {
    throw new Error(
      `it has ${recordedLayers} layers, and the model's MoE layers are ${formatRanges(moeLayers)}`,
    );
  }
  return moeLayers.map((layer, index) => ({ layer, position: hasOnlyMoeLayers ? index : layer }));
}
