// Estimates whether a benchmark's weights stay in the CPU's or the GPU's caches, where a whole model's would not. The
// caches are modelled as one LRU cache of whole experts.
import { formatBytes, MIB } from "@llmkit/core";
import type { Warning } from "@llmkit/results";

/** Real caches keep part of a cycle that is somewhat larger than they are, so the model's is this many times as large. */
const SIZE_MARGIN = 2;

/** The size to assume for a server that does not state one: the L3 cache of a large socket. */
export const ASSUMED_CACHE_BYTES: number = 256 * MIB;

/** A higher share of cache hits gets a warning. */
const MAX_HIT_SHARE = 0.1;

/** How many layers a cycle needs to outgrow the caches, if each request reads at least `requestBytes` of weights. */
export function layersToOutgrow(cacheBytes: number, requestBytes: number): number {
  return Math.floor((SIZE_MARGIN * cacheBytes) / requestBytes) + 1;
}

/** The share of cache hits when the experts in `reads` are read in an endless cycle. */
export function cachedShare(reads: readonly number[], expertBytes: number, cacheBytes: number): number {
  if (reads.length === 0) return 0;
  const capacity = Math.floor((SIZE_MARGIN * cacheBytes) / expertBytes);
  // A set keeps the order of insertion, so its first member is the least recently used.
  const cached = new Set<number>();
  const countHits = (): number => {
    let hits = 0;
    for (const expert of reads) {
      if (cached.delete(expert)) hits++;
      cached.add(expert);
      if (cached.size > capacity) cached.delete(cached.values().next().value as number);
    }
    return hits;
  };
  // The first cycle only fills the cache. Every later one has the same hits.
  countHits();
  return countHits() / reads.length;
}

export function cacheWarnings(share: number, cacheBytes: number, fix: string): Warning[] {
  if (share <= MAX_HIT_SHARE) return [];
  const symptom = `some or all of the weights are read from ${formatBytes(cacheBytes)} of cache`;
  const message = `${symptom}, so a whole model would be slower; ${fix}`;
  return [{ code: "cache-resident", severity: "note", message }];
}
