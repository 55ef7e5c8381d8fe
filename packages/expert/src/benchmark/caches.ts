// Whether a benchmark's weights stay in the CPU's caches, where a whole model's would not.

import { formatBytes } from "@llmkit/core";
import type { Warning } from "@llmkit/results";

/** Caches keep part of a cycle that is somewhat larger than they are. */
const MARGIN = 2;
/** For a server that does not say: the L3 of a large socket. */
export const USUAL_CACHE_BYTES: number = 256 * 2 ** 20;
const TOLERATED_SHARE = 0.1;

/** The layers that a cycle needs, if each request reads at least `requestBytes`. */
export function layersToOutgrow(cacheBytes: number, requestBytes: number): number {
  return Math.floor((MARGIN * cacheBytes) / requestBytes) + 1;
}

/** The share of `reads`, repeated for ever, that find their expert among the most recently read. */
export function cachedShare(reads: readonly number[], expertBytes: number, cacheBytes: number): number {
  const room = Math.floor((MARGIN * cacheBytes) / expertBytes);
  const cached = new Set<number>();
  let hits = 0;
  for (const counted of [false, true]) {
    for (const expert of reads) {
      if (cached.delete(expert) && counted) hits++;
      cached.add(expert);
      if (cached.size > room) cached.delete(cached.values().next().value as number);
    }
  }
  return reads.length > 0 ? hits / reads.length : 0;
}

export function cacheWarnings(share: number, cacheBytes: number, fix: string): Warning[] {
  const symptom = `up to ${Math.round(100 * share)}% of the weights are read from ${formatBytes(cacheBytes)} of CPU caches`;
  return share > TOLERATED_SHARE
    ? [{ code: "cache-resident", message: `${symptom}, so a whole model would be slower; ${fix}` }]
    : [];
}
