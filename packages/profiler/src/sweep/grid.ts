// The points of Dynamo's sweeps, fitted to what the deployment can hold. The decode grid has a row for each input
// length, with evenly spaced concurrencies up to the most requests that fit. The prefill grid has only lengths.
import type { ProfileLimits, Warning } from "@llmkit/results";
import { ProfilerError } from "../error.js";

// These five are the values of Dynamo's own profiler, so that the two give the same grids.
const FIRST_ISL = 100;
const MAX_CONCURRENCY = 2000;
const PREFILL_OSL = 5;
/** Room for a chat template. */
const TEMPLATE_TOKENS = 512;
/** With attention DP, each rank gets this many prompts at once. */
export const PREFILL_WAVES = 4;

/** In a short context, the room for a template is at most this share of it. */
const MAX_TEMPLATE_SHARE = 1 / 4;
/** A surface needs two input lengths, which differ by a token at the least. */
const MIN_LENGTHS = 2;
/** If the KV cache holds fewer of the context's input lengths than this, the lengths are chosen for the cache. */
const MIN_FITTING_LENGTHS = 3;

export interface SweepPoint {
  kind: "decode" | "prefill";
  /** The input and output tokens of each request. */
  isl: number;
  osl: number;
  concurrency: number;
}

export interface Grid {
  points: SweepPoint[];
  warnings: Warning[];
}

/** Identifies a point, and names its files. */
export function pointName({ kind, isl, osl, concurrency }: SweepPoint): string {
  return `${kind}_isl${isl}_osl${osl}_n${concurrency}`;
}

/** Evenly spaced multiples of `ranks`, from one request a rank to the most that `limit` allows. */
export function concurrencies(ranks: number, limit: number, granularity: number): number[] {
  const maxPerRank = Math.floor(Math.min(limit, Math.max(ranks, MAX_CONCURRENCY)) / ranks);
  const count = Math.min(maxPerRank, granularity);
  const gaps = Math.max(1, count - 1);
  return Array.from({ length: count }, (_, index) => {
    const perRank = 1 + Math.floor((index * (maxPerRank - 1)) / gaps);
    return ranks * perRank;
  });
}

export function decodeGrid(limits: ProfileLimits, granularity: number, osl: number): Grid {
  const { maxKvTokens, maxContextLength, maxRunningRequests = Infinity, attentionDpSize: ranks } = limits;
  const neededTokens = FIRST_ISL + osl + MIN_LENGTHS;
  const longest = longestRequest(limits, neededTokens, `${FIRST_ISL} tokens in and ${osl} out`);
  if (maxRunningRequests < ranks) {
    const message = `${maxRunningRequests} running requests are fewer than the ${ranks} ranks`;
    throw ProfilerError.blameOption("maxRunningRequests", message);
  }
  const wanted = decodeLengths(maxContextLength - osl, granularity);
  const fitting = wanted.filter((isl) => isl + osl <= longest);
  const hasEnough = fitting.length >= Math.min(MIN_FITTING_LENGTHS, wanted.length);
  const lengths = hasEnough ? fitting : decodeLengths(longest - osl, granularity);
  const points = lengths.flatMap((isl) => {
    const maxRequests = Math.min(Math.floor(maxKvTokens / (isl + osl)), maxRunningRequests);
    const row = concurrencies(ranks, maxRequests, granularity);
    return row.map((concurrency): SweepPoint => ({ kind: "decode", isl, osl, concurrency }));
  });
  return { points, warnings: fitting.length < wanted.length ? [narrowedWarning("decode", lengths)] : [] };
}

export function prefillGrid(limits: ProfileLimits, granularity: number): Grid {
  const { attentionDpSize: ranks, maxContextLength } = limits;
  const longest = longestRequest(limits, 2 * FIRST_ISL, "a prefill sweep");
  const end = longest - Math.min(TEMPLATE_TOKENS, Math.floor(MAX_TEMPLATE_SHARE * longest));
  const step = Math.max(1, Math.floor((end - FIRST_ISL) / granularity));
  const lengths = lengthsBelow(end, step);
  const concurrency = ranks > 1 ? PREFILL_WAVES * ranks : 1;
  return {
    points: lengths.map((isl) => ({ kind: "prefill", isl, osl: PREFILL_OSL, concurrency })),
    warnings: longest < maxContextLength ? [narrowedWarning("prefill", lengths)] : [],
  };
}

/** The longest request that the context and one rank's cache both allow. Throws if that is under `neededTokens`. */
function longestRequest(
  { maxKvTokens, maxContextLength, attentionDpSize }: ProfileLimits,
  neededTokens: number,
  purpose: string,
): number {
  const kvTokensPerRank = Math.floor(maxKvTokens / attentionDpSize);
  const tooSmall = `is too small for ${purpose}, which needs ${neededTokens}`;
  if (maxContextLength < neededTokens) {
    throw ProfilerError.blameOption(
      "maxContextLength",
      `a context of ${maxContextLength} tokens ${tooSmall}`,
    );
  }
  if (kvTokensPerRank < neededTokens) {
    throw ProfilerError.blameOption(
      "maxKvTokens",
      `a KV capacity of ${kvTokensPerRank} tokens a rank ${tooSmall}`,
    );
  }
  return Math.min(maxContextLength, kvTokensPerRank);
}

function decodeLengths(end: number, granularity: number): number[] {
  const dynamoStep = Math.max(1, Math.floor(end / granularity));
  if (FIRST_ISL + dynamoStep < end) return lengthsBelow(end, dynamoStep);
  // In a short context Dynamo's step leaves a single length, which makes no surface.
  return lengthsBelow(end, Math.ceil((end - FIRST_ISL) / granularity));
}

function lengthsBelow(end: number, step: number): number[] {
  return Array.from({ length: Math.ceil((end - FIRST_ISL) / step) }, (_, index) => FIRST_ISL + index * step);
}

function narrowedWarning(kind: SweepPoint["kind"], lengths: number[]): Warning {
  return {
    code: "grid-narrowed",
    severity: "note",
    message: `the KV cache cannot hold a whole context, so the ${kind} sweep ends at ${lengths.at(-1)} input tokens`,
  };
}
