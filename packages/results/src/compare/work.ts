// Whether two sides did the same work. If they did not, their speeds say nothing about each other.
import { canonical } from "@llmkit/core";
import type { Case, Warning } from "../document.js";
import { failedShares } from "./failures.js";
import { type Direction, type TokenChange, tokenChange } from "./token-counts.js";
import type { WorkDifference } from "./types.js";

/** A case with the warnings of its document, which tell whether the server kept to the lengths asked for. */
export interface CaseRun {
  case: Case;
  warnings: readonly Warning[];
}

// A smaller gap between the shares of failed requests moves no speed by as much as the default tolerance.
const NEGLIGIBLE_FAILURE_GAP = 0.02;
// Two seeds' mean lengths may be this far apart, as far as the default tolerance lets a speed move.
const NEGLIGIBLE_DRAW_RATIO = 1.05;

/** The ways in which two sides' runs of one workload did different work. Empty if they did the same. */
export function workDifferences(
  base: readonly CaseRun[],
  next: readonly CaseRun[],
  { paired = false }: { paired?: boolean } = {},
): WorkDifference[] {
  const before = base.map((run) => run.case);
  const after = next.map((run) => run.case);
  const dataset = datasetDifference(before, after, paired);
  if (dataset) return [dataset];

  const baseStoppedShort = base.some(stoppedShort);
  const newStoppedShort = next.some(stoppedShort);
  // Servers that both ignore the request for full lengths end their replies as they like, too.
  const hasFreeReplies = (baseStoppedShort && newStoppedShort) || [...base, ...next].some(letsRepliesEnd);
  // A later turn's prompt holds the earlier replies.
  const hasFreePrompts = hasFreeReplies && after.some(({ params }) => Number(params.numTurns) > 1);
  const replies = tokenChange(before, after, "output", hasFreeReplies);
  const prompts = tokenChange(before, after, "input", hasFreePrompts);
  if (replies && !hasFreeReplies && baseStoppedShort !== newStoppedShort) replies.isCertain = true;
  // A server that kept to the lengths asked for cut nothing, so its file must have asked for shorter replies.
  const keptToOtherFile = !hasFreeReplies && !newStoppedShort && [...before, ...after].some(readUnknownFile);
  const isSameRequest = askedForTheSame(before[0], after[0]) && !keptToOtherFile;
  return [
    replies && replyDifference(replies, isSameRequest),
    prompts && tokenDifference("input", prompts),
    failureDifference(before, after),
  ].filter((difference) => difference !== undefined);
}

/**
 * Every repeat under one seed sends the same lengths, so repeats do not show the luck of that draw. Between two seeds
 * it would pass for a change of speed. A side with several seeds shows that luck as noise.
 */
export function drawDifferences(base: readonly CaseRun[], next: readonly CaseRun[]): WorkDifference[] {
  const before = base.map((run) => run.case);
  const after = next.map((run) => run.case);
  const baseSeed = onlySeed(before);
  const newSeed = onlySeed(after);
  if (baseSeed === undefined || newSeed === undefined || baseSeed === newSeed) return [];

  const drawn: Direction[] = [...base, ...next].some(letsRepliesEnd) ? ["input"] : ["output", "input"];
  for (const direction of drawn) {
    const change = tokenChange(before, after, direction, false);
    if (!change || Math.max(change.new / change.base, change.base / change.new) <= NEGLIGIBLE_DRAW_RATIO)
      continue;
    const message = `the new side's seed drew ${lengthsOf(direction, change)}; give both sides the same --seed`;
    return [{ kind: `${direction}-tokens`, message, isCertain: false }];
  }
  return [];
}

function onlySeed(cases: readonly Case[]): unknown {
  const seeds = new Set(cases.map(({ settings }) => settings.seed));
  return seeds.size === 1 ? cases[0].settings.seed : undefined;
}

function datasetDifference(
  base: readonly Case[],
  next: readonly Case[],
  paired: boolean,
): WorkDifference | undefined {
  // Each pair may have a file of its own, as long as both sides read it.
  const groups = paired ? base.map((each, at) => [each, next[at]]) : [[...base, ...next]];
  if (groups.every((group) => fingerprintsOf(group).size <= 1)) return undefined;
  const isMixed = !paired && [base, next].some((side) => fingerprintsOf(side).size > 1);
  const message = isMixed
    ? "the runs of one side read dataset files with different content; give every run the same file"
    : "the two sides read dataset files with different content; give both the same file";
  return { kind: "dataset", message, isCertain: true };
}

/** A result without a fingerprint matches any. */
function fingerprintsOf(cases: readonly (Case | undefined)[]): Set<unknown> {
  return new Set(cases.flatMap((each) => each?.settings.datasetFingerprint ?? []));
}

/** An older result records only the name of its dataset file. */
function readUnknownFile({ params, settings }: Case): boolean {
  return params.datasetFile !== undefined && settings.datasetFingerprint === undefined;
}

function stoppedShort(run: CaseRun): boolean {
  return run.warnings.some((warning) => warning.code === "short-outputs" && warning.case === run.case.name);
}

function letsRepliesEnd(run: CaseRun): boolean {
  const wasRefused = run.warnings.some(
    ({ code, message }) => code === "field-refused" && message.includes("ignore_eos"),
  );
  return run.case.params.ignoreEos !== true || wasRefused;
}

function askedForTheSame(base: Case, next: Case): boolean {
  return Object.keys(base.params)
    .filter((key) => key in next.params)
    .every((key) => canonical(base.params[key]) === canonical(next.params[key]));
}

function replyDifference(change: TokenChange, isSameRequest: boolean): WorkDifference | undefined {
  if (!(isSameRequest && change.isCertain && change.new < change.base))
    return tokenDifference("output", change);
  const message = `the new side cuts its replies short: ${lengthsOf("output", change)}`;
  return { kind: "truncated", message, isCertain: true };
}

function tokenDifference(direction: Direction, change: TokenChange): WorkDifference | undefined {
  if (!change.isCertain && !change.isSuspect) return undefined;
  const advice = change.isCertain
    ? "give both sides the same lengths, model and chat template"
    : "that could be chance, which more requests would settle";
  return {
    kind: `${direction}-tokens`,
    message: `the new side had ${lengthsOf(direction, change)}; ${advice}`,
    isCertain: change.isCertain,
  };
}

function lengthsOf(direction: Direction, change: TokenChange): string {
  const format = (tokens: number): number => Number(tokens.toFixed(1));
  return `${format(change.new)} ${direction} tokens a request against ${format(change.base)} in the base`;
}

function failureDifference(base: readonly Case[], next: readonly Case[]): WorkDifference | undefined {
  const shares = failedShares(base, next);
  if (!shares || Math.abs(shares.new.estimate - shares.base.estimate) <= NEGLIGIBLE_FAILURE_GAP)
    return undefined;
  const format = (share: number): string => `${Number((100 * share).toFixed(1))}%`;
  const gap = `${format(shares.new.estimate)} failed on the new side against ${format(shares.base.estimate)} in the base`;
  return {
    kind: "failures",
    message: `${gap}; speeds compare only between runs with a like share of failures`,
    isCertain: shares.new.low > shares.base.high || shares.base.low > shares.new.high,
  };
}
