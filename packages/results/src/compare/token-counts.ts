// Whether two sides' requests had the same number of tokens. Equal servers differ a little too, because their runs
// draw other requests or get other replies, so a difference is held against the standard error of those draws.

import { canonical, maxOf, minOf, sum } from "@llmkit/core";
import { differenceOfMeans } from "@llmkit/stats";
import type { Case } from "../document.js";
import { metricOf } from "./sides.js";

export type Direction = "input" | "output";

export interface TokenChange {
  /** Tokens a request. */
  base: number;
  new: number;
  /** Chance does not explain it. */
  isCertain: boolean;
  /** Chance may explain it, but it is large enough to hide a gross regression. */
  isSuspect: boolean;
}

// A smaller change is no other work. A chat template adds input tokens, and engines count the last token differently.
const NEGLIGIBLE = { input: 0.05, output: 0.02, freeOutput: 0.1 };
// This is strict because `ab` asks after every pair, and because lengths have long tails.
const STANDARD_ERRORS = 4;
const REPEAT_CONFIDENCE = 0.9999;
const SUSPECT_RATIO = 1.5;
// The standard deviation of lengths over their mean, assumed where a result tells nothing better.
const ASSUMED_SPREAD = { input: 1.5, output: 1 };

interface Counts {
  tokensPerRequest: number;
  /** The same figure for each repeat. */
  byRepeat: number[];
  requests: number;
  /** Repeats with one seed send the same lengths again, so they count once here. */
  distinctRequests: number;
  failedShare: number;
  seeds: unknown[];
}

/**
 * Undefined where the change is negligible, or a side has no counts. `isFree` says that the model chose these
 * lengths, so that they vary from run to run.
 */
export function tokenChange(
  base: readonly Case[],
  next: readonly Case[],
  direction: Direction,
  isFree: boolean,
): TokenChange | undefined {
  const name = [`${direction}_tokens`, `planned_${direction}_tokens`].find((key) =>
    [base, next].every((side) => side.some((each) => metricOf(each, key))),
  );
  if (name === undefined) return undefined;
  const before = countsOf(base, name);
  const after = countsOf(next, name);
  if (!before || !after) return undefined;

  const distance = Math.abs(Math.log(after.tokensPerRequest / before.tokensPerRequest));
  if (!(distance > Math.log1p(isFree ? NEGLIGIBLE.freeOutput : NEGLIGIBLE[direction]))) return undefined;

  const all = [...base, ...next];
  const spread = direction === "output" ? outputSpread(all) : ASSUMED_SPREAD.input;
  const drawMargin = STANDARD_ERRORS * (plannedSpread(all) ?? spread) * drawError(before, after);
  const replyMargin = isFree ? marginOfFreeLengths(before, after, spread) : 0;
  return {
    base: before.tokensPerRequest,
    new: after.tokensPerRequest,
    isCertain: distance > Math.hypot(drawMargin, replyMargin),
    // Within one sequence of fixed lengths, the mean moves only because a faster side got further.
    isSuspect: distance > Math.log(SUSPECT_RATIO) && (isFree || !isSameSequence(before, after)),
  };
}

function countsOf(side: readonly Case[], name: string): Counts | undefined {
  const repeats = side.flatMap((each) => repeatsOf(each, name)).filter(({ requests }) => requests > 0);
  if (repeats.length === 0) return undefined;
  const requests = sum(repeats.map((repeat) => repeat.requests));
  const failed = sum(side.map((each) => metricOf(each, "failed_requests")?.value ?? 0));
  const seeds = [...new Set(side.map(({ settings }) => settings.seed))].sort();
  return {
    tokensPerRequest: sum(repeats.map(({ tokens }) => tokens)) / requests,
    byRepeat: repeats.map((repeat) => repeat.tokens / repeat.requests),
    requests,
    distinctRequests: (requests / repeats.length) * seeds.length,
    failedShare: failed / (failed + requests),
    seeds,
  };
}

function repeatsOf(each: Case, name: string): { tokens: number; requests: number }[] {
  const tokens = metricOf(each, name);
  const completed = metricOf(each, "completed");
  if (!tokens || !completed) return [];
  return tokens.runs.map((value, at) => {
    const repeat = tokens.runRepeats?.[at] ?? at;
    return { tokens: value, requests: completed.runs[completed.runRepeats?.indexOf(repeat) ?? repeat] ?? 0 };
  });
}

/**
 * The standard error of the difference, in standard deviations of one length. Only the requests that one side alone
 * completed add to it: under one seed, a slower side completes the start of the same sequence.
 */
function drawError(before: Counts, after: Counts): number {
  const total = before.distinctRequests + after.distinctRequests;
  const failed = total * Math.min(before.failedShare, after.failedShare);
  const gap = Math.abs(before.distinctRequests - after.distinctRequests);
  const unshared = isSameSequence(before, after) ? gap + failed : total;
  return Math.sqrt(unshared / (before.distinctRequests * after.distinctRequests));
}

function isSameSequence(before: Counts, after: Counts): boolean {
  return canonical(before.seeds) === canonical(after.seeds);
}

/** Every reply is a new draw, so the requests bound the chance, and so does the scatter of the repeats. */
function marginOfFreeLengths(before: Counts, after: Counts, spread: number): number {
  const byRequests = STANDARD_ERRORS * spread * Math.sqrt(1 / before.requests + 1 / after.requests);
  const sides = [before.byRepeat, after.byRepeat];
  if (sides.some((values) => values.length < 2 || values.includes(0))) return byRequests;
  const evidence = differenceOfMeans(before.byRepeat.map(Math.log), after.byRepeat.map(Math.log));
  const { high, estimate } = evidence.interval({ confidence: REPEAT_CONFIDENCE });
  return Math.min(byRequests, high - estimate);
}

/** The random workload draws its lengths evenly from `randomRangeRatio` to 1 of the longest. */
function plannedSpread(cases: readonly Case[]): number | undefined {
  const ratios = cases.map(({ params }) => params.randomRangeRatio);
  if (!ratios.every((ratio) => typeof ratio === "number")) return undefined;
  const ratio = minOf(ratios);
  return (1 - ratio) / (1 + ratio) / Math.sqrt(3);
}

/** A reply's decoding time follows its length, so the lengths vary no more than the times do. */
function outputSpread(cases: readonly Case[]): number {
  const spreads = cases.map((each) => {
    const value = (name: string): number | undefined => metricOf(each, name)?.value;
    const decodeMs = (value("e2e_mean_ms") ?? 0) - (value("ttft_mean_ms") ?? 0);
    const spread = (value("e2e_std_ms") ?? 0) / decodeMs;
    return spread > 0 ? Math.min(spread, ASSUMED_SPREAD.output) : ASSUMED_SPREAD.output;
  });
  return maxOf(spreads);
}
