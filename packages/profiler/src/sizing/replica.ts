// Reads from the profiles what one replica does with this workload: the time of a prefill, the time of a decode step
// at each batch size, and the largest batch.
import type { Warning } from "@llmkit/results";
import { percentile } from "@llmkit/stats";
import type { Demand } from "../options.js";
import { requestsInPool } from "../profile/batch-limits.js";
import { type UnqueuedPoints, withoutQueuedPoints } from "../profile/queued-points.js";
import type { LoadedProfile } from "../profile/read.js";
import { type DecodePoint, type DecodeTable, decodePoints, type PrefillTable } from "../profile/tables.js";
import { fitSurface } from "../surface/fit.js";
import { risingPolyline } from "../surface/polyline.js";

/** The surface is read at the ends of this many ranges of batch sizes, and taken as straight within each. */
const BATCH_SEGMENTS = 48;
/** The slope of a step's time in the context is read over this share of the mean context. */
const CONTEXT_STEP_SHARE = 0.25;
/** However far a line is carried beyond the profile, work takes this share of a profiled time. */
const MIN_TIME_SHARE = 0.01;
/** Waiting lowers a point's throughput and so raises the GPUs that it implies. A low percentile avoids such points. */
const IMPLIED_GPUS_PERCENTILE = 25;

export interface Replica {
  prefillGpus: number;
  decodeGpus: number;
  /** The attention DP ranks, which each take their own requests. */
  prefillRanks: number;
  decodeRanks: number;
  /** The tokens that the KV cache holds, over all ranks. */
  kvTokens: number;
  /** The time to prefill `tokens` after `cachedTokens`, on a server that is otherwise idle. */
  prefillMs(tokens: number, cachedTokens: number): number;
  /** The most requests that decode at once. 0 if not even one fits. */
  maxBatch: number;
  maxProfiledBatch: number;
  /** A decode step for `batch` requests over all ranks, with this mean context. */
  stepMs(batch: number, context: number): number;
  warnings: Warning[];
}

export function replicaOf(
  demand: Demand,
  prefill: LoadedProfile<PrefillTable>,
  decode: LoadedProfile<DecodeTable>,
): Replica {
  const { isl, osl } = demand;
  const { points, runningLimit, kvLimits, queuedCount } = usablePoints(decode);
  const profiledBatches = points.map(({ batch }) => batch);
  const maxProfiledBatch = Math.max(...profiledBatches);
  // A sweep starts at one request a rank.
  const decodeRanks = decode.metadata?.attentionDpSize ?? Math.min(...profiledBatches);
  const prefillRanks = prefill.metadata?.attentionDpSize ?? decodeRanks;

  const [kvTokens] = decode.table.max_kv_tokens;
  const batchInCache = decodeRanks * Math.floor(kvTokens / decodeRanks / (isl + osl));
  const batchUnder = (limit: number): number => Math.min(demand.maxRunningRequests ?? limit, batchInCache);
  // A server's own limit, where it is unknown, is at least the largest batch that was measured.
  const statedBatch = batchUnder(decode.metadata?.maxRunningRequests ?? maxProfiledBatch);
  const runningBatch = runningLimit === undefined ? statedBatch : batchUnder(runningLimit);
  const maxBatch = Math.min(runningBatch, requestsInPool(kvLimits, isl + osl));
  const isLimitInferred = maxBatch === runningLimit || maxBatch < statedBatch;

  const meanContext = isl + osl / 2;
  return {
    prefillGpus:
      demand.prefillGpus ?? prefill.metadata?.numGpus ?? impliedPrefillGpus(prefill.table, prefillRanks),
    decodeGpus: demand.decodeGpus ?? decode.metadata?.numGpus ?? impliedDecodeGpus(points),
    prefillRanks,
    decodeRanks,
    kvTokens,
    prefillMs: prefillTimes(prefill.table),
    maxBatch,
    maxProfiledBatch,
    stepMs: stepTimes(points, meanContext, maxBatch, decodeRanks),
    warnings: [
      ...extrapolationWarnings("an input", isl, prefill.table.prefill_isl),
      ...extrapolationWarnings("a mean context", meanContext, decode.table.y_context_length),
      ...queuedWarnings(queuedCount, maxBatch, isLimitInferred),
    ],
  };
}

/** Dynamo's sweep, and that of the first release, did not check that a point's requests ran together. */
function usablePoints({ table, metadata }: LoadedProfile<DecodeTable>): UnqueuedPoints {
  const mayHaveQueued = !metadata || (metadata.isEarlierFormat && metadata.method === "server");
  if (mayHaveQueued) return withoutQueuedPoints(table);
  return { points: decodePoints(table), kvLimits: metadata.kvLimits ?? [], queuedCount: 0 };
}

/** A decode step's time. A batch's mean context stays near the load's, so the time is taken as straight in it. */
function stepTimes(
  points: DecodePoint[],
  meanContext: number,
  maxBatch: number,
  ranks: number,
): Replica["stepMs"] {
  const surface = fitSurface(points);
  const largest = ranks * Math.ceil(Math.max(2, maxBatch) / ranks);
  // Quadratic spacing puts more knots at small batches, where the time bends most.
  const knots = Array.from({ length: BATCH_SEGMENTS + 1 }, (_, index) =>
    Math.round(1 + (largest - 1) * (index / BATCH_SEGMENTS) ** 2),
  );
  const batches = [...new Set(knots)];
  const timesAt = (context: number): Float64Array => {
    // A step with idle ranks takes as long as one with a request on each.
    const times = batches.map((batch) => surface.itlAt({ batch: Math.max(batch, ranks), context }));
    const timeAt = risingPolyline(batches, times);
    return new Float64Array(largest + 1).map((_, batch) => timeAt(Math.max(1, batch)));
  };
  const atMean = timesAt(meanContext);
  const atLonger = timesAt(meanContext * (1 + CONTEXT_STEP_SHARE));
  return (batch, context) => {
    const at = Math.min(largest, Math.round(batch));
    const msPerToken = Math.max(0, atLonger[at] - atMean[at]) / (CONTEXT_STEP_SHARE * meanContext);
    return Math.max(MIN_TIME_SHARE * atMean[at], atMean[at] + msPerToken * (context - meanContext));
  };
}

function prefillTimes({ prefill_isl, prefill_ttft }: PrefillTable): Replica["prefillMs"] {
  const lengths = [...new Set(prefill_isl)].sort((a, b) => a - b);
  const medianTtfts = lengths.map((length) => {
    const ttfts = prefill_ttft.filter((_, index) => prefill_isl[index] === length);
    return percentile(ttfts, 50);
  });
  const ttftAt = risingPolyline(lengths, medianTtfts);
  const fixedMs = Math.max(0, ttftAt(0));
  const minMs = MIN_TIME_SHARE * ttftAt(lengths[0]);
  return (tokens, cachedTokens) => {
    // A hit saves the time of the prefix alone, since the other tokens still attend to it. The fixed cost stays.
    const savedMs = cachedTokens > 0 ? Math.max(0, ttftAt(cachedTokens) - fixedMs) : 0;
    return Math.max(ttftAt(cachedTokens + tokens) - savedMs, minMs);
  };
}

// Dynamo's files do not state a replica's GPUs. They are its whole throughput over its throughput per GPU.

function impliedPrefillGpus(table: PrefillTable, ranks: number): number {
  const { prefill_isl, prefill_ttft, prefill_thpt_per_gpu } = table;
  return wholeGpus(
    prefill_isl.map((isl, index) => (1000 * isl * ranks) / prefill_ttft[index] / prefill_thpt_per_gpu[index]),
  );
}

function impliedDecodeGpus(points: DecodePoint[]): number {
  return wholeGpus(points.map(({ batch, itlMs, perGpu }) => (1000 * batch) / itlMs / perGpu));
}

function wholeGpus(estimates: number[]): number {
  return Math.max(1, Math.round(percentile(estimates, IMPLIED_GPUS_PERCENTILE)));
}

function extrapolationWarnings(what: string, tokens: number, profiled: number[]): Warning[] {
  const min = Math.min(...profiled);
  const max = Math.max(...profiled);
  if (min <= tokens && tokens <= max) return [];
  const message = `${what} of ${tokens} tokens is outside the profile's ${min} to ${max}, so its time is extrapolated`;
  return [{ code: "extrapolated", severity: "inconclusive", message }];
}

/** A limit that is inferred from throughput is only a lower bound, so a plan that it decides is doubtful. */
function queuedWarnings(queuedCount: number, maxBatch: number, isLimitInferred: boolean): Warning[] {
  if (queuedCount === 0) return [];
  const finding = `${queuedCount} decode points were not used at their concurrency, since their throughput shows that requests queued`;
  if (!isLimitInferred) return [{ code: "queued-points", severity: "note", message: finding }];
  const message = `${finding}; the plan takes ${maxBatch} requests at once, and a new sweep finds the exact limit`;
  return [{ code: "doubtful-profile", severity: "inconclusive", message }];
}
