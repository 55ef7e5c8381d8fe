// Finds the queued points of a decode profile whose sweep did not check that its requests ran together.
//
// By Little's law, a point's throughput times its ITL is the number of requests that decoded at a time. That is
// compared with the same figure of a point of one request a rank, which cannot have queued.
import { type Batch, type BatchLimits, batchLimitsOf } from "./batch-limits.js";
import { type DecodePoint, type DecodeTable, decodePoints } from "./tables.js";

/**
 * Below this share of its requests at a time, a point is taken as queued. Two even waves give a half, and the
 * points of Dynamo's measured H200 profile that ran as one batch give 0.94 or more.
 */
const MIN_RUNNING_SHARE = 0.85;

/** The points whose requests ran together, and the limits that the others showed. */
export interface UnqueuedPoints extends BatchLimits {
  /** A queued point is left out, or moved to the batch that ran if that is the largest of its context. */
  points: DecodePoint[];
  queuedCount: number;
}

export function withoutQueuedPoints(table: DecodeTable): UnqueuedPoints {
  const all = decodePoints(table);
  const smallestBatch = Math.min(...all.map(({ batch }) => batch));
  const references = all.filter(({ batch }) => batch === smallestBatch);
  const runningAt = (point: DecodePoint): number => {
    const distance = ({ context }: DecodePoint): number => Math.abs(context - point.context);
    const reference = references.reduce((best, each) => (distance(each) < distance(best) ? each : best));
    return (smallestBatch * point.perGpu * point.itlMs) / (reference.perGpu * reference.itlMs);
  };
  const queued = all.filter((point) => runningAt(point) < MIN_RUNNING_SHARE * point.batch);
  const points = all.filter((point) => !queued.includes(point));

  const full: Batch[] = [];
  for (const context of new Set(queued.map((point) => point.context))) {
    const inRow = (point: DecodePoint): boolean => point.context === context;
    // A last wave that is not full lowers the mean, so the largest figure is the nearest to the limit.
    const fullest = queued
      .filter(inRow)
      .reduce((best, each) => (runningAt(each) > runningAt(best) ? each : best));
    const running = Math.max(smallestBatch, Math.round(runningAt(fullest)));
    const largestUnqueued = Math.max(0, ...points.filter(inRow).map(({ batch }) => batch));
    if (running > largestUnqueued) points.push({ ...fullest, batch: running });
    full.push({ requests: Math.max(running, largestUnqueued), requestTokens: context });
  }
  // The table has a request's mean context and not its whole length, so the pool is taken as a little too small.
  const ran = points.map(({ batch, context }) => ({ requests: batch, requestTokens: context }));
  return { ...batchLimitsOf(ran, full, table.max_kv_tokens[0]), points, queuedCount: queued.length };
}
