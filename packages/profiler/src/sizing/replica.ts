// What one replica does with this workload, read from the profiles.
import type { Warning } from "@llmkit/results";
import { percentile } from "@llmkit/stats";
import { requestsInPool } from "../profile/batch-limits.js";
import { type Unqueued, withoutQueuedPoints } from "../profile/queued-points.js";
import type { Loaded } from "../profile/read.js";
import { type DecodeTable, decodePoints, type PrefillTable } from "../profile/tables.js";
import { fitSurface } from "../surface/fit.js";
import type { Demand } from "./options.js";

/** Between these batch sizes the surface is taken as straight. */
const KNOTS = 48;

export interface Replica {
  prefillGpus: number;
  decodeGpus: number;
  /** The ranks of a prefill replica, which each take their own requests. */
  prefillLanes: number;
  decodeLanes: number;
  /** One request's prefill, on a server that is otherwise idle. */
  prefillMs: number;
  /** The most requests that decode at once. 0 if not even one fits. */
  maxBatch: number;
  largestProfiled: number;
  stepMs(batch: number): number;
  warnings: Warning[];
}

export function replicaOf(
  demand: Demand,
  prefill: Loaded<PrefillTable>,
  decode: Loaded<DecodeTable>,
): Replica {
  const { isl, osl, prefixHitRate } = demand;
  const [capacity] = decode.table.max_kv_tokens;
  const { points: known, runningLimit, kvLimits, queuedCount } = soundPoints(decode);
  const decodeLanes = decode.about?.attentionDpSize ?? Math.min(...known.map(({ batch }) => batch));
  const largestProfiled = Math.max(...known.map(({ batch }) => batch));
  const batchUnder = (running: number): number =>
    Math.min(
      demand.maxRunningRequests ?? running,
      decodeLanes * Math.floor(capacity / decodeLanes / (isl + osl)),
    );
  // A server's own limit, where it is unknown, is at least the largest batch that was measured.
  const statedBatch = batchUnder(decode.about?.maxRunningRequests ?? largestProfiled);
  const maxBatch = Math.min(
    runningLimit === undefined ? statedBatch : batchUnder(runningLimit),
    requestsInPool(kvLimits, isl + osl),
  );
  const context = isl + osl / 2;
  const surface = fitSurface(known);
  const batches = [
    ...new Set(
      Array.from({ length: KNOTS + 1 }, (_, at) =>
        Math.round(1 + (Math.max(2, maxBatch) - 1) * (at / KNOTS) ** 2),
      ),
    ),
  ];
  const stepMs = polyline(
    batches,
    rising(batches.map((batch) => surface.itlAt({ batch: Math.max(batch, decodeLanes), context }))),
  );

  const { prefill_isl, prefill_ttft, prefill_thpt_per_gpu } = prefill.table;
  const lengths = [...new Set(prefill_isl)].sort((a, b) => a - b);
  const meanAt = (length: number): number =>
    percentile(
      prefill_ttft.filter((_, at) => prefill_isl[at] === length),
      50,
    );
  const ttftAt = polyline(lengths, rising(lengths.map(meanAt)));
  // The tokens that are left still attend to those that were cached. The fixed part of a request stays.
  const saved = Math.max(0, ttftAt(prefixHitRate * isl) - Math.max(0, ttftAt(0)));
  const prefillLanes = prefill.about?.attentionDpSize ?? decodeLanes;

  const implied = (gpus: number[]): number => Math.max(1, Math.round(percentile(gpus, 25)));
  const outside = (what: string, value: number, sampled: number[]): Warning[] => {
    const [low, high] = [Math.min(...sampled), Math.max(...sampled)];
    const message = `${what} of ${value} tokens is outside the profile's ${low} to ${high}, so its time is extrapolated`;
    return value < low || value > high ? [{ code: "extrapolated", message }] : [];
  };
  return {
    prefillGpus:
      demand.prefillGpus ??
      prefill.about?.numGpus ??
      implied(
        prefill_isl.map(
          (length, at) => (1000 * length * prefillLanes) / prefill_ttft[at] / prefill_thpt_per_gpu[at],
        ),
      ),
    decodeGpus:
      demand.decodeGpus ??
      decode.about?.numGpus ??
      implied(known.map(({ batch, itlMs, perGpu }) => (1000 * batch) / itlMs / perGpu)),
    ...{ prefillLanes, decodeLanes, maxBatch, largestProfiled, stepMs },
    prefillMs: Math.max(ttftAt(isl) - saved, 0.01 * ttftAt(lengths[0])),
    warnings: [
      ...outside("an input", isl, lengths),
      ...outside("a mean context", context, decode.table.y_context_length),
      ...queuedWarnings(queuedCount, maxBatch, maxBatch === runningLimit || maxBatch < statedBatch),
    ],
  };
}

/** The points whose requests ran together, and the limits that the profile's own figures do not state. */
function soundPoints({ table, about }: Loaded<DecodeTable>): Unqueued {
  const mayHaveQueued = !about || (about.isEarlierFormat && about.method === "server");
  if (mayHaveQueued) return withoutQueuedPoints(table);
  return { points: decodePoints(table), kvLimits: about.kvLimits ?? [], queuedCount: 0 };
}

/** A limit that is inferred from throughput is only a lower bound, so a plan that it decides is doubtful. */
function queuedWarnings(queuedCount: number, maxBatch: number, decidesPlan: boolean): Warning[] {
  if (queuedCount === 0) return [];
  const finding = `${queuedCount} decode points were not used at their concurrency, since their throughput shows that requests queued`;
  if (!decidesPlan) return [{ code: "queued-points", message: finding }];
  const message = `${finding}; the plan takes ${maxBatch} requests at once, and a new sweep finds the exact limit`;
  return [{ code: "doubtful-profile", message }];
}

/** The nearest values that never fall, by pooling neighbours that do. More work never takes less time. */
function rising(values: readonly number[]): number[] {
  const pools: { mean: number; size: number }[] = [];
  for (const value of values) {
    let pool = { mean: value, size: 1 };
    for (let last = pools.at(-1); last && last.mean > pool.mean; last = pools.at(-1)) {
      pools.pop();
      pool = {
        mean: (last.mean * last.size + pool.mean * pool.size) / (last.size + pool.size),
        size: last.size + pool.size,
      };
    }
    pools.push(pool);
  }
  return pools.flatMap(({ mean, size }) => Array(size).fill(mean));
}

/** It goes on straight beyond its ends. A single point is taken as proportional. */
function polyline(xs: readonly number[], ys: readonly number[]): (x: number) => number {
  return (x) => {
    if (xs.length === 1) return (ys[0] * x) / xs[0];
    const at = Math.max(
      0,
      Math.min(
        xs.length - 2,
        xs.findLastIndex((knot) => knot <= x),
      ),
    );
    return ys[at] + ((ys[at + 1] - ys[at]) * (x - xs[at])) / (xs[at + 1] - xs[at]);
  };
}
