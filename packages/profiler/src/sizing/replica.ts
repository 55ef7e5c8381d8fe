// What one replica does with this workload, read from the profiles.
import type { Warning } from "@llmkit/results";
import { percentile } from "@llmkit/stats";
import type { Loaded } from "../profile/read.js";
import type { DecodeTable, PrefillTable } from "../profile/tables.js";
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
  const {
    x_kv_usage,
    y_context_length,
    z_itl,
    z_thpt_per_gpu,
    max_kv_tokens: [capacity],
  } = decode.table;
  const known = z_itl.map((itlMs, at) => {
    const context = y_context_length[at];
    return { itlMs, context, batch: Math.max(1, Math.round((x_kv_usage[at] * capacity) / context)) };
  });
  const decodeLanes = decode.about?.attentionDpSize ?? Math.min(...known.map(({ batch }) => batch));
  const largestProfiled = Math.max(...known.map(({ batch }) => batch));
  // A server's own limit, where it is unknown, is at least the largest batch that was measured.
  const running = demand.maxRunningRequests ?? decode.about?.maxRunningRequests ?? largestProfiled;
  const maxBatch = Math.min(running, decodeLanes * Math.floor(capacity / decodeLanes / (isl + osl)));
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
      implied(known.map(({ batch, itlMs }, at) => (1000 * batch) / itlMs / z_thpt_per_gpu[at])),
    ...{ prefillLanes, decodeLanes, maxBatch, largestProfiled, stepMs },
    prefillMs: Math.max(ttftAt(isl) - saved, 0.01 * ttftAt(lengths[0])),
    warnings: [...outside("an input", isl, lengths), ...outside("a mean context", context, y_context_length)],
  };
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
