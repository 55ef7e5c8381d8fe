// The checks on what a server sent back for one point.
import type { RequestRecord } from "@llmkit/load";
import type { Case, Warning } from "@llmkit/results";
import type { Point } from "../sweep/grid.js";
import type { Load } from "./server-load.js";

// A cache holds whole blocks, and a template's opening is always in it.
const BLOCK_TOKENS = 64;

/** The load's warnings that say nothing about a point's figures. Every other one is kept, also a new one. */
const IRRELEVANT_LOAD_WARNINGS = [
  // A point uses no percentile.
  "few-samples",
  // A point sends all its requests at once, and their overlap is checked from the token times.
  "queue-growing",
  // These two have checks of their own here, since a decode point is meant to hit the cache.
  "cache-hits",
  "inexact-prompts",
];

export interface Problem {
  cause: string;
  message: string;
}

export const BUFFERED: Problem = {
  cause: "not-streamed",
  message:
    "the replies did not come token by token, so their times are not the server's; a proxy may be buffering",
};

/** A busy client reads an odd short reply in one piece, so this asks whether most replies came so. */
export function isBuffered(records: RequestRecord[]): boolean {
  return timesPerToken(records).length < records.length / 2;
}

/** How far a prompt's length may be from the one that was asked for. */
export function promptTolerance(isl: number): number {
  return 2 + 0.02 * isl;
}

/** Why the point's figures would be wrong, if they would. */
export function problemOf(
  { kind, isl, osl }: Point,
  cases: Case[],
  repeats: RequestRecord[][],
): Problem | undefined {
  const records = repeats.flat();
  const [failure] = cases.flatMap((each) => each.failures ?? []);
  if (failure)
    return { cause: failure.cause, message: `${failure.count} requests failed: ${failure.messages[0]}` };
  const odd = records.find(({ outputTokens, counted }) => counted !== false && outputTokens !== osl);
  if (odd)
    return {
      cause: "output-length",
      message: `a reply had ${odd.outputTokens} of ${osl} tokens, so the server does not honour ignore_eos`,
    };
  const tooOdd = records.find(({ inputTokens = isl }) => Math.abs(inputTokens - isl) > promptTolerance(isl));
  if (tooOdd)
    return {
      cause: "input-length",
      message: `a prompt had ${tooOdd.inputTokens} tokens in place of ${isl}; name the model's tokenizer`,
    };
  if (records.length === 0 || records.some(({ ttftMs }) => ttftMs === undefined))
    return { cause: "not-streamed", message: "the replies did not come token by token" };
  if (kind === "decode" && repeats.some(isBuffered)) return BUFFERED;
  if (kind === "prefill" && meanCachedTokens(records) > BLOCK_TOKENS + 0.05 * isl)
    return {
      cause: "cache-hits",
      message: `${cachedShare(records, isl)} were cached, so the TTFT is not that of a prefill`,
    };
  return undefined;
}

/** Without the replies that came in one piece, which have none or 0. */
export function timesPerToken(records: RequestRecord[]): number[] {
  return records.flatMap(({ tpotMs }) => tpotMs || []);
}

/** The warnings of a point that passed. */
export function pointWarnings(point: Point, { cases, warnings, repeats }: Load): Warning[] {
  const timed = cases[cases.length - 1];
  const relevant = warnings.filter(
    (warning) =>
      !IRRELEVANT_LOAD_WARNINGS.includes(warning.code) && (warning.case ?? timed.name) === timed.name,
  );
  if (point.kind === "decode") return [...relevant, ...cacheWarnings(point, repeats.flat())];
  // A prefill point passes with its few tokens in one piece only once a longer reply has been seen to stream.
  return repeats.some(isBuffered) ? relevant.filter(({ code }) => code !== "buffered") : relevant;
}

function cacheWarnings({ isl }: Point, records: RequestRecord[]): Warning[] {
  if (records.every(({ cachedTokens }) => cachedTokens === undefined))
    return [
      {
        code: "cache-unverified",
        message: "the server reports no cached tokens, so prefill may have slowed the decoding",
      },
    ];
  const message = `only ${cachedShare(records, isl)} were cached, so prefill may have slowed the decoding; turn the prefix cache on`;
  return meanCachedTokens(records) < 0.9 * isl - BLOCK_TOKENS ? [{ code: "cache-missed", message }] : [];
}

function meanCachedTokens(records: RequestRecord[]): number {
  return records.reduce((sum, { cachedTokens = 0 }) => sum + cachedTokens, 0) / records.length;
}

function cachedShare(records: RequestRecord[], isl: number): string {
  return `${((100 * meanCachedTokens(records)) / isl).toFixed(0)}% of the prompts' tokens`;
}
