import { groupBy, minOf } from "@llmkit/core";

/**
 * Spreads requests that have the same time evenly over one tick of the trace's clock, which is the least gap between
 * two of its times. Mooncake's clock ticks every 3 s, so a replay of its times as they stand would time a burst that
 * only the rounding made. The requests must be in order, at two times or more.
 */
export function spreadOverTicks<Request extends { atMs: number }>(requests: readonly Request[]): Request[] {
  const groups = groupBy(requests, ({ atMs }) => atMs);
  const tickMs = minOf(groups.slice(1).map(([{ atMs }], previous) => atMs - groups[previous][0].atMs));
  return groups.flatMap((group) =>
    group.map((request, index) => ({ ...request, atMs: request.atMs + (tickMs * index) / group.length })),
  );
}
