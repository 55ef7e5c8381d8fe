// Whether two sides' requests had the same number of tokens.
//
// Even equal servers differ a little, by two kinds of chance: their runs draw other requests, and a model that ends
// its own replies gives other lengths each time. The log of the ratio of the sides' tokens a request is therefore held
// against a margin of four standard errors of each kind of chance.
import { canonical, maxOf, minOf, sum } from "@llmkit/core";
import { differenceOfMeans } from "@llmkit/stats";
import type { Case } from "../document.js";
import { metricOf, repeatOfRun, valueInRepeat } from "../metric-values.js";
import type { ServingMetricName } from "../serving-metrics.js";
import type { Sides } from "./workloads.js";

export type TokenKind = "input" | "output";

export interface TokenChange {
  /** Tokens a request. */
  base: number;
  new: number;
  /** Chance does not explain the change. */
  isCertain: boolean;
  /** Chance may explain the change, but it is large enough to hide a gross regression. */
  isSuspect: boolean;
}

// Smaller changes are not different work. A chat template adds input tokens, and engines count the last output token
// differently.
const NEGLIGIBLE_CHANGE: Record<TokenKind, number> = { input: 0.05, output: 0.02 };
const NEGLIGIBLE_CHANGE_OF_FREE_LENGTHS = 0.1;
// Both limits are strict, because `ab` asks after every pair, and because lengths have long tails.
const MARGIN_STANDARD_ERRORS = 4;
const MARGIN_CONFIDENCE = 0.9999;
// Lengths that are this many times apart leave a gate unchecked, even where chance could explain them.
const SUSPECT_RATIO = 1.5;
// The coefficient of variation of the lengths (standard deviation over mean), where a result tells nothing better.
const ASSUMED_VARIATION: Record<TokenKind, number> = { input: 1.5, output: 1 };

interface TokenCounts {
  tokensPerRequest: number;
  /** The tokens a request of each repeat. */
  byRepeat: number[];
  requests: number;
  /** Repeats with one seed send the same lengths again, so they count once here. */
  distinctRequests: number;
  failedShare: number;
  seeds: unknown[];
}

/**
 * Gives undefined where the change is negligible, or where a side has no counts. `areLengthsFree` says that the model
 * chose these lengths, so that they vary from run to run.
 */
export function tokenChange(
  cases: Sides<readonly Case[]>,
  kind: TokenKind,
  areLengthsFree: boolean,
): TokenChange | undefined {
  const name = sharedTokenMetric(cases, kind);
  if (name === undefined) return undefined;
  const base = countTokens(cases.base, name);
  const next = countTokens(cases.next, name);
  if (!base || !next) return undefined;

  const logRatio = Math.abs(Math.log(next.tokensPerRequest / base.tokensPerRequest));
  const negligible = areLengthsFree ? NEGLIGIBLE_CHANGE_OF_FREE_LENGTHS : NEGLIGIBLE_CHANGE[kind];
  // The ratio is NaN where neither side had any tokens.
  if (Number.isNaN(logRatio) || logRatio <= Math.log1p(negligible)) return undefined;

  const allCases = [...cases.base, ...cases.next];
  const variation = kind === "output" ? maxOf(allCases.map(variationOfReplies)) : ASSUMED_VARIATION.input;
  const drawnVariation = variationOfRandomWorkload(allCases) ?? variation;
  const drawMargin = MARGIN_STANDARD_ERRORS * drawnVariation * standardErrorOfDraws(base, next);
  const replyMargin = areLengthsFree ? marginOfFreeLengths(base, next, variation) : 0;
  // Within one sequence of fixed lengths, the mean moves only because a faster side got further.
  const isOneFixedSequence = !areLengthsFree && haveSameSeeds(base, next);
  return {
    base: base.tokensPerRequest,
    new: next.tokensPerRequest,
    isCertain: logRatio > Math.hypot(drawMargin, replyMargin),
    isSuspect: logRatio > Math.log(SUSPECT_RATIO) && !isOneFixedSequence,
  };
}

/** The server's count if both sides have it, and otherwise the count that an imported client planned. */
function sharedTokenMetric({ base, next }: Sides<readonly Case[]>, kind: TokenKind): string | undefined {
  const isIn = (cases: readonly Case[], name: string): boolean => cases.some((each) => metricOf(each, name));
  return [`${kind}_tokens`, `planned_${kind}_tokens`].find((name) => isIn(base, name) && isIn(next, name));
}

function countTokens(cases: readonly Case[], name: string): TokenCounts | undefined {
  const repeats = cases.flatMap((each) => tokensByRepeat(each, name)).filter(({ requests }) => requests > 0);
  if (repeats.length === 0) return undefined;
  const requests = sum(repeats.map((repeat) => repeat.requests));
  const failed = sum(cases.map((each) => servingValue(each, "failed_requests")));
  const seeds = [...new Set(cases.map(({ settings }) => settings.seed))].sort();
  return {
    tokensPerRequest: sum(repeats.map(({ tokens }) => tokens)) / requests,
    byRepeat: repeats.map((repeat) => repeat.tokens / repeat.requests),
    requests,
    distinctRequests: (requests / repeats.length) * seeds.length,
    failedShare: failed / (failed + requests),
    seeds,
  };
}

function tokensByRepeat(measured: Case, name: string): { tokens: number; requests: number }[] {
  const tokens = metricOf(measured, name);
  const completed = metricOf(measured, "completed");
  if (!tokens || !completed) return [];
  return tokens.runs.map((value, index) => ({
    tokens: value,
    requests: valueInRepeat(completed, repeatOfRun(tokens, index)) ?? 0,
  }));
}

/**
 * The standard error of the difference in mean length, in standard deviations of one length. Only the requests that
 * one side alone completed add to it. Under one seed, a slower side completes the start of the same sequence.
 */
function standardErrorOfDraws(base: TokenCounts, next: TokenCounts): number {
  const total = base.distinctRequests + next.distinctRequests;
  // Where requests fail on both sides, each side may have lost different ones.
  const failed = total * Math.min(base.failedShare, next.failedShare);
  const lead = Math.abs(base.distinctRequests - next.distinctRequests);
  const unshared = haveSameSeeds(base, next) ? lead + failed : total;
  return Math.sqrt(unshared / (base.distinctRequests * next.distinctRequests));
}

function haveSameSeeds(base: TokenCounts, next: TokenCounts): boolean {
  return canonical(base.seeds) === canonical(next.seeds);
}

/**
 * Every reply is a new draw, so the number of requests gives one margin. The scatter between the repeats gives
 * another, and the narrower one is used.
 */
function marginOfFreeLengths(base: TokenCounts, next: TokenCounts, variation: number): number {
  const fromRequests = MARGIN_STANDARD_ERRORS * variation * Math.sqrt(1 / base.requests + 1 / next.requests);
  const showsScatter = ({ byRepeat }: TokenCounts): boolean => byRepeat.length >= 2 && !byRepeat.includes(0);
  if (!showsScatter(base) || !showsScatter(next)) return fromRequests;

  const evidence = differenceOfMeans(base.byRepeat.map(Math.log), next.byRepeat.map(Math.log));
  const { high, estimate } = evidence.interval({ confidence: MARGIN_CONFIDENCE });
  return Math.min(fromRequests, high - estimate);
}

/** The random workload draws its lengths uniformly from `randomRangeRatio` to 1 times the longest. */
function variationOfRandomWorkload(cases: readonly Case[]): number | undefined {
  const ratios = cases.map(({ params }) => params.randomRangeRatio);
  if (!ratios.every((ratio) => typeof ratio === "number")) return undefined;
  const ratio = minOf(ratios);
  return (1 - ratio) / (1 + ratio) / Math.sqrt(3);
}

/** A reply's decoding time follows its length, so the lengths vary no more than the times do. */
function variationOfReplies(measured: Case): number {
  const decodeMs = servingValue(measured, "e2e_mean_ms") - servingValue(measured, "ttft_mean_ms");
  const variation = servingValue(measured, "e2e_std_ms") / decodeMs;
  return variation > 0 ? Math.min(variation, ASSUMED_VARIATION.output) : ASSUMED_VARIATION.output;
}

/** Gives 0 where the case lacks the metric. */
function servingValue(measured: Case, name: ServingMetricName): number {
  return metricOf(measured, name)?.value ?? 0;
}
