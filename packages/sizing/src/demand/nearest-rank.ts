/**
 * How many of `count` sorted values lie at or below the percentile. It does not interpolate, so the stated share of
 * the requests is really within the value at that rank.
 */
export function nearestRank(count: number, percentile: number): number {
  return Math.ceil((count * percentile) / 100);
}
