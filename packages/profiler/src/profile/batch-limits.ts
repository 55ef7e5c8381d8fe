// Tells a limit on requests from a limit of the KV pool, given the batches that ran and those that were full.
import type { KvLimit } from "@llmkit/results";

/** A pool rounds each request up to whole blocks and keeps a reserve, so it is full at this share of its size. */
const FULL_POOL_SHARE = 0.9;

export interface Batch {
  requests: number;
  /** The prompt and output tokens of each. */
  requestTokens: number;
}

export interface BatchLimits {
  /** The most requests that run at once, however short they are. */
  runningLimit?: number;
  /** By rising length, from the first at which the pool was full. Empty if it never was. */
  kvLimits: KvLimit[];
}

/** `full` are the batches beside which other requests had to wait. */
export function batchLimitsOf(ran: Batch[], full: Batch[], statedKvTokens: number): BatchLimits {
  const all = [...ran, ...full];
  const largestBatch = Math.max(...all.map(({ requests }) => requests));
  const isAllOneSize = full.every(({ requests }) => requests === largestBatch);
  // The pool is known to hold what it was seen to hold. Its stated size is believed until a smaller batch fills it.
  const poolTokens = Math.max(...all.map(tokensOf), isAllOneSize ? statedKvTokens : 0);
  const poolHadRoom = ({ requests, requestTokens }: Batch): boolean =>
    (requests + 1) * requestTokens <= FULL_POOL_SHARE * poolTokens;
  const runningLimit = full.find((batch) => batch.requests === largestBatch && poolHadRoom(batch))?.requests;

  const poolBound = full.filter(({ requests }) => requests !== runningLimit);
  const shortestBound = Math.min(...poolBound.map(({ requestTokens }) => requestTokens));
  const lengths = [...new Set(all.map(({ requestTokens }) => requestTokens))].sort((a, b) => a - b);
  // Each length has its own figure, since a model with sliding windows or a state holds more tokens of long requests.
  const kvLimits = lengths
    .filter((length) => length >= shortestBound)
    .map((length) => ({
      requestTokens: length,
      kvTokens: Math.max(...all.filter(({ requestTokens }) => requestTokens <= length).map(tokensOf)),
    }));
  return { runningLimit, kvLimits };
}

/** The most requests of this length that the pool is known to hold. Infinity if it was never full. */
export function requestsInPool(kvLimits: readonly KvLimit[], requestTokens: number): number {
  const limit = kvLimits.findLast((each) => each.requestTokens <= requestTokens) ?? kvLimits.at(0);
  return limit ? Math.max(1, Math.floor(limit.kvTokens / requestTokens)) : Infinity;
}

function tokensOf({ requests, requestTokens }: Batch): number {
  return requests * requestTokens;
}
