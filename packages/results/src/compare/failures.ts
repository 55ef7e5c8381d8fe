import { type Interval, proportionInterval } from "@llmkit/stats";
import type { Case, MetricDefinition } from "../document.js";
import { metricOf } from "./sides.js";
import type { CaseComparison } from "./types.js";

/** Failed requests, wrong answers, corrupt pages: counts of which any is too many. */
export function countsFailures({ overRepeats, better }: MetricDefinition): boolean {
  return overRepeats === "sum" && better === "lower";
}

export interface FailureComparison {
  /** Absent where nothing failed on either side. */
  failures?: CaseComparison["failures"];
  /** A larger share failed on the new side, but not clearly so. */
  couldBeMore: boolean;
}

/** They are new if the base had none of that kind or cause, or a clearly smaller share. */
export function compareFailures(
  base: readonly Case[],
  next: readonly Case[],
  confidence: number,
): FailureComparison {
  const [before, after] = [tally(base), tally(next)];
  if (before.failed === 0 && after.failed === 0) return { couldBeMore: false };

  const share = (side: Tally): Interval => shareOf(side, confidence);
  const isNew =
    before.failed === 0 ||
    after.kinds.some((kind) => !before.kinds.includes(kind)) ||
    (before.causes.length > 0 && after.causes.some((cause) => !before.causes.includes(cause))) ||
    share(after).low > share(before).high;
  const all = after.failed > 0 && !next.some(hasSuccess);
  return {
    failures: { base: before.failed, new: after.failed, isNew, ...(all && { all }) },
    couldBeMore: !isNew && share(after).estimate > share(before).estimate,
  };
}

/** Undefined where a side does not count its successes. */
export function failedShares(
  base: readonly Case[],
  next: readonly Case[],
): { base: Interval; new: Interval } | undefined {
  if (![base, next].every(countsSuccesses)) return undefined;
  return { base: shareOf(tally(base)), new: shareOf(tally(next)) };
}

export function mostlyFailed(cases: readonly Case[]): boolean {
  const { failed, tried } = tally(cases);
  return countsSuccesses(cases) && failed > tried / 2;
}

function countsSuccesses(cases: readonly Case[]): boolean {
  return cases.some((each) => metricOf(each, "completed"));
}

function hasSuccess(each: Case): boolean {
  const completed = metricOf(each, "completed");
  if (completed) return completed.value > 0;
  return Object.values(each.metrics).some((metric) => metric.primary && !countsFailures(metric));
}

function shareOf({ failed, tried }: Tally, confidence?: number): Interval {
  return proportionInterval(failed, tried || 1, { confidence });
}

interface Tally {
  failed: number;
  tried: number;
  /** The metrics that counted some. */
  kinds: string[];
  causes: string[];
}

export function tally(cases: readonly Case[]): Tally {
  const names = cases.flatMap(({ metrics }) =>
    Object.keys(metrics).filter((name) => countsFailures(metrics[name])),
  );
  const kinds = [...new Set(names)].filter((name) => totalOf(cases, name) > 0);
  const listed = cases.flatMap(({ failures }) => failures ?? []);
  // The kinds overlap: a wrong answer is also a failed request.
  const failed = Math.max(
    listed.reduce((sum, { count }) => sum + count, 0),
    ...kinds.map((name) => totalOf(cases, name)),
  );
  return {
    failed,
    tried: failed + totalOf(cases, "completed"),
    kinds,
    causes: listed.map(({ cause }) => cause),
  };
}

function totalOf(cases: readonly Case[], name: string): number {
  const sum = cases.reduce((total, each) => total + (metricOf(each, name)?.value ?? 0), 0);
  return Math.min(2 ** 50, Math.max(0, Math.ceil(sum)));
}
