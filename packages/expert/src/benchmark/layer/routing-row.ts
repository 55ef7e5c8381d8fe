// A row of recorded routing, before its ids are checked against the model.
import { formatRanges, type RowPlace } from "@llmkit/core";
import type { Layout } from "@llmkit/expert-compute";

/** One token in one layer. */
export interface RoutingRow {
  place: RowPlace;
  /** Names the row in an error. */
  where: string;
  layer?: unknown;
  experts: unknown;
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
