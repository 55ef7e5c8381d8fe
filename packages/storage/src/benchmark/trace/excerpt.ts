// A replay has time for only a part of most traces. The limit is on a percentile of the loads, and loads are late
// where the trace is busy. So this ranks the loads by the work around them, and picks the stretch at that percentile.
import type { PagedRequest } from "./schedule.js";

export interface Excerpt {
  /** Their times count from the excerpt's start. */
  requests: PagedRequest[];
  /** The length in the trace's own time. */
  spanMs: number;
}

/** The requests from `first` up to `end`, which is not one of them. */
interface Stretch {
  startMs: number;
  first: number;
  end: number;
  /** The pages that they load and store. */
  pages: number;
}

export function spanOf(requests: readonly PagedRequest[]): number {
  return requests[requests.length - 1].atMs;
}

export function countLoads(requests: readonly PagedRequest[]): number {
  return requests.filter(({ loadPages }) => loadPages > 0).length;
}

/**
 * A stretch of `spanMs` so busy that `percentile` percent of the trace's loads lie in stretches that are no busier.
 * A trace that is no longer than that is given whole.
 */
export function busyExcerpt(requests: readonly PagedRequest[], spanMs: number, percentile: number): Excerpt {
  const traceMs = spanOf(requests);
  if (spanMs >= traceMs) return { requests: [...requests], spanMs: traceMs };

  const stretches = stretchesAroundLoads(requests, spanMs).sort((a, b) => a.pages - b.pages);
  const rank = Math.max(1, Math.ceil((percentile * stretches.length) / 100));
  const { startMs, first, end } = stretches[rank - 1];
  const chosen = requests.slice(first, end);
  return { requests: chosen.map((request) => ({ ...request, atMs: request.atMs - startMs })), spanMs };
}

/** For each load, the stretch that has it in the middle, or as near to the middle as the trace's ends allow. */
function stretchesAroundLoads(requests: readonly PagedRequest[], spanMs: number): Stretch[] {
  const pagesOf = ({ loadPages, storePages }: PagedRequest): number => loadPages + storePages;
  const traceMs = spanOf(requests);
  const stretches: Stretch[] = [];
  let first = 0;
  let end = 0;
  let pages = 0;
  for (const { atMs, loadPages } of requests) {
    if (loadPages === 0) continue;
    const endMs = Math.min(Math.max(spanMs, atMs + spanMs / 2), traceMs);
    const startMs = endMs - spanMs;
    while (end < requests.length && requests[end].atMs <= endMs) pages += pagesOf(requests[end++]);
    while (requests[first].atMs < startMs) pages -= pagesOf(requests[first++]);
    stretches.push({ startMs, first, end, pages });
  }
  return stretches;
}
