// The checks on what a server sent back for one point.
import type { RequestRecord } from "@llmkit/load";
import type { Case, Warning } from "@llmkit/results";
import type { SweepPoint } from "../sweep/grid.js";
import type { PointFailure } from "./method.js";
import type { PointLoad } from "./server-load.js";

/** A template's opening is always in the cache, and has at most this many tokens. */
const CACHE_SLACK_TOKENS = 64;
/** A cache holds only whole blocks. vLLM's on a CPU have this many tokens. */
const MAX_BLOCK_TOKENS = 128;
/** Beyond those tokens, a prefill point may have this share of its prompt cached, and a decode point needs this share. */
const MAX_PREFILL_CACHED_SHARE = 0.05;
const MIN_DECODE_CACHED_SHARE = 0.9;
/** A prompt may be off by the special tokens that a server adds, and by this share from being encoded again. */
const PROMPT_SLACK_TOKENS = 2;
const PROMPT_SLACK_SHARE = 0.02;

/** The load's warnings that do not apply to a point. Every other one is kept, also a new one. */
const IRRELEVANT_LOAD_WARNINGS = [
  // A point uses no percentile.
  "few-samples",
  // A point sends all its requests at once, and their overlap is checked from the token times.
  "queue-growing",
  "server-queued",
  // These two have checks of their own here, since a decode point is meant to hit the cache.
  "cache-hits",
  "inexact-prompts",
];

export const BUFFERED: PointFailure = {
  cause: "not-streamed",
  message:
    "the replies did not come token by token, so their times are not the server's; a proxy may be buffering",
};

/** Whether most replies came in one piece. A single one does not count, since a busy client can read it so. */
export function isBuffered(records: RequestRecord[]): boolean {
  return timesPerToken(records).length < records.length / 2;
}

/** Each reply's time per output token. A reply that came in one piece has none, or 0, and is left out. */
export function timesPerToken(records: RequestRecord[]): number[] {
  return records.flatMap(({ tpotMs }) => tpotMs || []);
}

/** How many tokens a prompt's length may be from the one that was asked for. */
export function promptTolerance(isl: number): number {
  return PROMPT_SLACK_TOKENS + PROMPT_SLACK_SHARE * isl;
}

/** Why the point's figures would be wrong, if they would. */
export function findFailure(
  { kind, isl, osl }: SweepPoint,
  cases: Case[],
  repeats: RequestRecord[][],
): PointFailure | undefined {
  const records = repeats.flat();
  const [failure] = cases.flatMap((each) => each.failures ?? []);
  if (failure) {
    return { cause: failure.cause, message: `${failure.count} requests failed: ${failure.messages[0]}` };
  }
  const wrongOutput = records.find(({ outputTokens, counted }) => counted !== false && outputTokens !== osl);
  if (wrongOutput) {
    const message = `a reply had ${wrongOutput.outputTokens} of ${osl} tokens, so the server does not honour ignore_eos`;
    return { cause: "output-length", message };
  }
  const wrongInput = records.find(
    ({ inputTokens = isl }) => Math.abs(inputTokens - isl) > promptTolerance(isl),
  );
  if (wrongInput) {
    const message = `a prompt had ${wrongInput.inputTokens} tokens in place of ${isl}; name the model's tokenizer`;
    return { cause: "input-length", message };
  }
  if (records.length === 0 || records.some(({ ttftMs }) => ttftMs === undefined)) {
    return { cause: "not-streamed", message: "the replies did not come token by token" };
  }
  if (kind === "decode" && repeats.some(isBuffered)) return BUFFERED;
  if (
    kind === "prefill" &&
    (meanCachedTokens(cases) ?? 0) > CACHE_SLACK_TOKENS + MAX_PREFILL_CACHED_SHARE * isl
  ) {
    const message = `${describeCachedShare(cases)} were cached, so the TTFT is not that of a prefill`;
    return { cause: "cache-hits", message };
  }
  return undefined;
}

/** The warnings of a point that passed. */
export function pointWarnings(point: SweepPoint, { cases, warnings, repeats }: PointLoad): Warning[] {
  const timedCase = cases[cases.length - 1];
  const relevant = warnings
    .filter((warning) => warning.case === undefined || warning.case === timedCase.name)
    .filter(({ code }) => !IRRELEVANT_LOAD_WARNINGS.includes(code));
  if (point.kind === "decode") return [...relevant, ...cacheWarnings(point, cases)];
  // A prefill point passes with its few tokens in one piece only once a longer reply has been seen to stream.
  return repeats.some(isBuffered) ? relevant.filter(({ code }) => code !== "buffered") : relevant;
}

function cacheWarnings({ isl }: SweepPoint, cases: Case[]): Warning[] {
  const cachedTokens = meanCachedTokens(cases);
  if (cachedTokens === undefined) {
    const message = "the server reports no cached tokens, so prefill may have slowed the decoding";
    return [{ code: "cache-unverified", severity: "inconclusive", message }];
  }
  if (cachedTokens < MIN_DECODE_CACHED_SHARE * isl - MAX_BLOCK_TOKENS) {
    const message = `only ${describeCachedShare(cases)} were cached, so prefill may have slowed the decoding; turn the prefix cache on`;
    return [{ code: "cache-missed", severity: "inconclusive", message }];
  }
  return [];
}

/** That of the timed case: by the replies, or else by the server's counters, as on a default vLLM. */
function cachedShare(cases: Case[]): number | undefined {
  const metrics = cases.at(-1)?.metrics;
  return (metrics?.cached_share ?? metrics?.server_cached_share)?.value;
}

function meanCachedTokens(cases: Case[]): number | undefined {
  const share = cachedShare(cases);
  if (share === undefined) return undefined;
  const { input_tokens, completed } = cases[cases.length - 1].metrics;
  return (share * (input_tokens?.value ?? 0)) / completed.value;
}

function describeCachedShare(cases: Case[]): string {
  return `${(100 * (cachedShare(cases) ?? 0)).toFixed(0)}% of the prompts' tokens`;
}
