// Simulated bench-serving results with every metric that decides, and tails that are much noisier than medians.

import { normalAt, streamKey, sum, uniformAt } from "@llmkit/core";
import type { ResultDocument } from "@llmkit/results";
import { documentWith } from "../../test/documents.js";

export interface ServingModel {
  /** The requests of each repeat. */
  requests: number;
  /** The standard deviation of the logarithm of each percentile. Throughput is as noisy as a median. */
  noise: { p50: number; p90: number; p99: number };
}

/** The factor by which a metric is worse on the new side. */
export type Slowdown = (metric: string) => number;

export const noSlowdown: Slowdown = () => 1;

export const servingModels: Record<string, ServingModel> = {
  "64 requests": { requests: 64, noise: { p50: 0.05, p90: 0.15, p99: 0.35 } },
  "1,000 requests": { requests: 1000, noise: { p50: 0.05, p90: 0.07, p99: 0.2 } },
};

const MEDIANS = ["ttft_p50_ms", "tpot_p50_ms"];
const TAILS = ["ttft", "tpot", "itl", "e2e"].flatMap((name) => [`${name}_p90_ms`, `${name}_p99_ms`]);
const MISSED_LIMITS_SHARE = 0.02;
// The model ends each reply where it likes, so the lengths are log-normal and differ from run to run.
const MEDIAN_REPLY_TOKENS = 200;
const REPLY_SPREAD = 0.8;

/** One run. `key` fixes its noise, which is independent for each metric. */
export function servingResult(
  { requests, noise }: ServingModel,
  key: number,
  repeats: number,
  slowdown: Slowdown,
): ResultDocument {
  let draws = 0;
  const logNormal = (spread: number): number => Math.exp(spread * normalAt(streamKey(key, 0), draws++));
  const oneIfWithinLimits = (): number =>
    Number(uniformAt(streamKey(key, 1), draws++) >= MISSED_LIMITS_SHARE);
  const perRepeat = (value: () => number): number[] => Array.from({ length: repeats }, value);
  const sumOverRequests = (value: () => number): number => sum(Array.from({ length: requests }, value));

  const runs: Record<string, number[]> = {
    completed: perRepeat(() => requests),
    output_tokens: perRepeat(() => sumOverRequests(() => MEDIAN_REPLY_TOKENS * logNormal(REPLY_SPREAD))),
    output_tokens_per_s: perRepeat(() => logNormal(noise.p50) / slowdown("output_tokens_per_s")),
    goodput_share: perRepeat(() => sumOverRequests(oneIfWithinLimits) / requests),
  };
  for (const name of [...MEDIANS, ...TAILS]) {
    const percentile = name.split("_")[1] as keyof ServingModel["noise"];
    runs[name] = perRepeat(() => logNormal(noise[percentile]) * slowdown(name));
  }
  return documentWith(runs, { params: { ignoreEos: false } });
}
