// A replay has time for only a part of most traces. This picks the part that is most like the whole.
import { sum } from "@llmkit/core";
import type { PagedRequest } from "./schedule.js";

export interface Excerpt {
  /** Their times count from the excerpt's start. */
  requests: PagedRequest[];
  /** The length in the trace's own time. */
  spanMs: number;
}

/** What an excerpt must have its fair share of. */
const amounts: ((request: PagedRequest) => number)[] = [
  ({ loadPages }) => loadPages,
  ({ storePages }) => storePages,
  ({ loadPages }) => (loadPages > 0 ? 1 : 0),
];

export function spanOf(requests: readonly PagedRequest[]): number {
  return requests[requests.length - 1].atMs;
}

export function countLoads(requests: readonly PagedRequest[]): number {
  return requests.filter(({ loadPages }) => loadPages > 0).length;
}

/**
 * The stretch of `spanMs` whose pages loaded, pages stored and number of loads are nearest to the trace's means, by
 * the sum of their relative errors. A trace that is no longer than that is given whole.
 */
export function typicalExcerpt(requests: readonly PagedRequest[], spanMs: number): Excerpt {
  const traceMs = spanOf(requests);
  if (spanMs >= traceMs) return { requests: [...requests], spanMs: traceMs };
  const means = amounts.map((amountOf) => (sum(requests.map(amountOf)) * spanMs) / traceMs);
  const totals = amounts.map(() => 0);
  const count = (request: PagedRequest, sign: number): void => {
    for (const [index, amountOf] of amounts.entries()) totals[index] += sign * amountOf(request);
  };

  let best = { first: 0, end: 0, error: Infinity };
  let end = 0;
  for (let first = 0; requests[first].atMs + spanMs <= traceMs; first++) {
    while (requests[end].atMs < requests[first].atMs + spanMs) count(requests[end++], 1);
    const error = sum(means.map((mean, index) => (mean > 0 ? Math.abs(totals[index] / mean - 1) : 0)));
    if (error < best.error) best = { first, end, error };
    count(requests[first], -1);
  }
  const startMs = requests[best.first].atMs;
  const chosen = requests.slice(best.first, best.end);
  return { requests: chosen.map((request) => ({ ...request, atMs: request.atMs - startMs })), spanMs };
}
