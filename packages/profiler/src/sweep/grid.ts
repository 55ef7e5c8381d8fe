// The points of Dynamo's sweeps, fitted to what the deployment can hold.
import type { Warning } from "@llmkit/results";
import { invalidOption } from "../error.js";

const FIRST_ISL = 100;
const MOST_CONCURRENCY = 2000;
const PREFILL_OSL = 5;
/** Room for a chat template. */
const TEMPLATE_TOKENS = 512;
/** With attention DP, each rank gets this many prompts at once. */
export const PREFILL_WAVES = 4;

export interface Point {
  kind: "decode" | "prefill";
  isl: number;
  osl: number;
  concurrency: number;
}

/** Identifies a point, and names its files. */
export function pointName({ kind, isl, osl, concurrency }: Point): string {
  return `${kind}_isl${isl}_osl${osl}_n${concurrency}`;
}

export interface Limits {
  maxKvTokens: number;
  maxContextLength: number;
  maxRunningRequests?: number;
  attentionDpSize: number;
}

export interface Grid {
  points: Point[];
  warnings: Warning[];
}

/** Multiples of `dp`, from one request a rank to the most that fit. */
export function concurrencies(dp: number, limit: number, granularity: number): number[] {
  const perRank = Math.floor(Math.min(limit, Math.max(dp, MOST_CONCURRENCY)) / dp);
  const count = Math.min(perRank, granularity);
  return Array.from(
    { length: count },
    (_, index) => dp * (1 + Math.floor((index * (perRank - 1)) / Math.max(1, count - 1))),
  );
}

export function decodeGrid(limits: Limits, granularity: number, osl: number): Grid {
  const { maxKvTokens, maxContextLength, maxRunningRequests = Infinity, attentionDpSize: dp } = limits;
  const longest = longestRequest(limits, FIRST_ISL + osl + 2, `${FIRST_ISL} tokens in and ${osl} out`);
  if (maxRunningRequests < dp)
    throw invalidOption(
      "maxRunningRequests",
      `${maxRunningRequests} running requests are fewer than the ${dp} ranks`,
    );
  const lengthsTo = (context: number): number[] => {
    const step = Math.max(1, Math.floor((context - osl) / granularity));
    // The original's step leaves a single length in a short context, which makes no surface.
    return range(
      context - osl,
      FIRST_ISL + step < context - osl ? step : Math.ceil((context - osl - FIRST_ISL) / granularity),
    );
  };
  const wanted = lengthsTo(maxContextLength);
  const fitting = wanted.filter((isl) => isl + osl <= longest);
  const lengths = fitting.length >= Math.min(3, wanted.length) ? fitting : lengthsTo(longest);
  return {
    points: lengths.flatMap((isl) =>
      concurrencies(dp, Math.min(Math.floor(maxKvTokens / (isl + osl)), maxRunningRequests), granularity).map(
        (concurrency): Point => ({ kind: "decode", isl, osl, concurrency }),
      ),
    ),
    warnings: fitting.length < wanted.length ? [narrowed("decode", lengths)] : [],
  };
}

export function prefillGrid(limits: Limits, granularity: number): Grid {
  const { attentionDpSize: dp, maxContextLength } = limits;
  const longest = longestRequest(limits, 2 * FIRST_ISL, "a prefill sweep");
  const end = longest - Math.min(TEMPLATE_TOKENS, Math.floor(longest / 4));
  const lengths = range(end, Math.max(1, Math.floor((end - FIRST_ISL) / granularity)));
  return {
    points: lengths.map((isl) => ({
      kind: "prefill",
      isl,
      osl: PREFILL_OSL,
      concurrency: dp > 1 ? PREFILL_WAVES * dp : 1,
    })),
    warnings: longest < maxContextLength ? [narrowed("prefill", lengths)] : [],
  };
}

/** What the context and one rank's cache both allow. */
function longestRequest(
  { maxKvTokens, maxContextLength, attentionDpSize }: Limits,
  needed: number,
  purpose: string,
): number {
  const perRank = Math.floor(maxKvTokens / attentionDpSize);
  const lacking = `is too small for ${purpose}, which needs ${needed}`;
  if (maxContextLength < needed)
    throw invalidOption("maxContextLength", `a context of ${maxContextLength} tokens ${lacking}`);
  if (perRank < needed)
    throw invalidOption("maxKvTokens", `a KV capacity of ${perRank} tokens a rank ${lacking}`);
  return Math.min(maxContextLength, perRank);
}

function range(end: number, step: number): number[] {
  return Array.from({ length: Math.ceil((end - FIRST_ISL) / step) }, (_, index) => FIRST_ISL + index * step);
}

function narrowed(kind: string, lengths: number[]): Warning {
  return {
    code: "grid-narrowed",
    message: `the KV cache cannot hold a whole context, so the ${kind} sweep ends at ${lengths.at(-1)} input tokens`,
  };
}
