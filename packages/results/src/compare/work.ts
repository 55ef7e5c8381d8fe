// Whether two sides did the same work. A server that does less looks faster, so if they did not, their speeds say
// nothing about each other. Three things are checked: the dataset files, the tokens a request (token-counts.ts), and
// the share of requests that failed.
import { canonical } from "@llmkit/core";
import type { Case } from "../document.js";
import { failedShares } from "./failures.js";
import { type TokenChange, type TokenKind, tokenChange } from "./token-counts.js";
import type { WorkDifference } from "./types.js";
import { type CaseRun, mapSides, type Sides } from "./workloads.js";

// A smaller gap between the shares of failed requests moves no speed by as much as the default tolerance.
const NEGLIGIBLE_FAILURE_GAP = 0.02;
// Two seeds' mean lengths may be this many times apart, which is as far as the default tolerance lets a speed move.
const NEGLIGIBLE_SEED_RATIO = 1.05;

/** The ways in which two sides' runs of one workload did different work. Empty if they did the same. */
export function workDifferences(
  base: readonly CaseRun[],
  next: readonly CaseRun[],
  { paired = false }: { paired?: boolean } = {},
): WorkDifference[] {
  const runs = { base, next };
  const cases = casesIn(runs);
  // Different files explain every other difference.
  const dataset = datasetDifference(cases, paired);
  if (dataset) return [dataset];

  // Two servers that both ignore the request for full lengths also end their replies as they like.
  const bothEndedEarly = base.some(endedRepliesEarly) && next.some(endedRepliesEarly);
  const areRepliesFree = bothEndedEarly || [...base, ...next].some(letsRepliesEnd);
  // A later turn's prompt holds the earlier replies.
  const arePromptsFree = areRepliesFree && cases.next.some(({ params }) => Number(params.numTurns) > 1);

  const prompts = tokenChange(cases, "input", arePromptsFree);
  const differences = [
    replyDifference(runs, areRepliesFree),
    prompts && tokenDifference("input", prompts),
    failureDifference(cases),
  ];
  return differences.filter((difference) => difference !== undefined);
}

/**
 * Finds two seeds that drew lengths too far apart. Every repeat under one seed sends the same lengths, so repeats do
 * not show the luck of that draw, and it would pass for a change of speed. A side with several seeds shows it as noise.
 */
export function seedDifferences(runs: Sides<readonly CaseRun[]>): WorkDifference[] {
  const cases = casesIn(runs);
  const seeds = mapSides(cases, onlySeedOf);
  if (seeds.base === undefined || seeds.next === undefined || seeds.base === seeds.next) return [];

  const areRepliesFree = [...runs.base, ...runs.next].some(letsRepliesEnd);
  const drawnKinds: TokenKind[] = areRepliesFree ? ["input"] : ["output", "input"];
  for (const kind of drawnKinds) {
    const change = tokenChange(cases, kind, false);
    if (!change) continue;
    const ratio = Math.max(change.new / change.base, change.base / change.new);
    if (ratio <= NEGLIGIBLE_SEED_RATIO) continue;
    const message = `the new side's seed drew ${describeLengths(kind, change)}; give both sides the same --seed`;
    return [{ kind: `${kind}-tokens`, message, isCertain: false }];
  }
  return [];
}

function casesIn(runs: Sides<readonly CaseRun[]>): Sides<Case[]> {
  return mapSides(runs, (side) => side.map((run) => run.case));
}

function onlySeedOf(cases: readonly Case[]): unknown {
  const seeds = new Set(cases.map(({ settings }) => settings.seed));
  return seeds.size === 1 ? cases[0].settings.seed : undefined;
}

function datasetDifference({ base, next }: Sides<Case[]>, paired: boolean): WorkDifference | undefined {
  // Each pair may have a file of its own, as long as both of its sides read that file.
  const groups = paired ? base.map((each, pair) => [each, next[pair]]) : [[...base, ...next]];
  if (!groups.some(readDifferentFiles)) return undefined;

  const isWithinOneSide = !paired && (readDifferentFiles(base) || readDifferentFiles(next));
  const message = isWithinOneSide
    ? "the runs of one side read dataset files with different content; give every run the same file"
    : "the two sides read dataset files with different content; give both the same file";
  return { kind: "dataset", message, isCertain: true };
}

/** A result without a fingerprint matches any file. */
function readDifferentFiles(cases: readonly (Case | undefined)[]): boolean {
  const fingerprints = new Set(cases.flatMap((each) => each?.settings.datasetFingerprint ?? []));
  return fingerprints.size > 1;
}

function replyDifference(
  runs: Sides<readonly CaseRun[]>,
  areRepliesFree: boolean,
): WorkDifference | undefined {
  const cases = casesIn(runs);
  const change = tokenChange(cases, "output", areRepliesFree);
  if (!change) return undefined;

  // If just one server gave fewer tokens than it was asked for, the difference is no chance.
  const endedEarly = mapSides(runs, (side) => side.some(endedRepliesEarly));
  if (!areRepliesFree && endedEarly.base !== endedEarly.next) change.isCertain = true;

  // A server that kept to the lengths asked for cut nothing, so its dataset file must have asked for shorter replies.
  const keptToLengths = !areRepliesFree && !endedEarly.next;
  const hadOtherFile = keptToLengths && [...cases.base, ...cases.next].some(readUnknownFile);
  const hadSameRequests = haveSameParams(cases.base[0], cases.next[0]) && !hadOtherFile;
  if (hadSameRequests && change.isCertain && change.new < change.base) {
    const message = `the new side cuts its replies short: ${describeLengths("output", change)}`;
    return { kind: "truncated", message, isCertain: true };
  }
  return tokenDifference("output", change);
}

/** Whether the run warned that the server gave fewer tokens than it was asked for. */
function endedRepliesEarly(run: CaseRun): boolean {
  return run.warnings.some((warning) => warning.code === "short-outputs" && warning.case === run.case.name);
}

/** Whether the model was free to end its replies, because `ignore_eos` was not sent or was refused. */
function letsRepliesEnd(run: CaseRun): boolean {
  const wasRefused = run.warnings.some(
    ({ code, message }) => code === "field-refused" && message.includes("ignore_eos"),
  );
  return run.case.params.ignoreEos !== true || wasRefused;
}

/** An older result records only the name of its dataset file. */
function readUnknownFile({ params, settings }: Case): boolean {
  return params.datasetFile !== undefined && settings.datasetFingerprint === undefined;
}

/** Matched cases may still differ in a param that the user told the comparison to ignore. */
function haveSameParams(base: Case, next: Case): boolean {
  return Object.keys(base.params)
    .filter((name) => name in next.params)
    .every((name) => canonical(base.params[name]) === canonical(next.params[name]));
}

function tokenDifference(kind: TokenKind, change: TokenChange): WorkDifference | undefined {
  if (!change.isCertain && !change.isSuspect) return undefined;
  const advice = change.isCertain
    ? "give both sides the same lengths, model and chat template"
    : "that could be chance, which more requests would settle";
  return {
    kind: `${kind}-tokens`,
    message: `the new side had ${describeLengths(kind, change)}; ${advice}`,
    isCertain: change.isCertain,
  };
}

function describeLengths(kind: TokenKind, change: TokenChange): string {
  return `${toTenths(change.new)} ${kind} tokens a request against ${toTenths(change.base)} in the base`;
}

function failureDifference(cases: Sides<Case[]>): WorkDifference | undefined {
  const shares = failedShares(cases);
  if (!shares) return undefined;
  const { base, next } = shares;
  if (Math.abs(next.estimate - base.estimate) <= NEGLIGIBLE_FAILURE_GAP) return undefined;

  const percent = mapSides(shares, ({ estimate }) => toTenths(100 * estimate));
  const gap = `${percent.next}% failed on the new side against ${percent.base}% in the base`;
  return {
    kind: "failures",
    message: `${gap}; speeds compare only between runs with a like share of failures`,
    isCertain: next.low > base.high || base.low > next.high,
  };
}

function toTenths(value: number): number {
  return Number(value.toFixed(1));
}
