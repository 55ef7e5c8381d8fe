// Compares the failures of two sides. Failures are new if the base had none, or none of that kind or cause, or a
// clearly smaller share. "Clearly" means that the exact binomial intervals of the two shares do not overlap.
import { maxOf, sum } from "@llmkit/core";
import { type Interval, proportionInterval } from "@llmkit/stats";
import type { Case, MetricDefinition } from "../document.js";
import { metricOf } from "../metric-values.js";
import type { CaseComparison } from "./types.js";
import { mapSides, type Sides } from "./workloads.js";

// The interval needs safe integers, also after two counts are added, and a damaged file may hold any number.
const MAX_COUNT = 2 ** 50;

export interface FailureComparison {
  /** Absent where nothing failed on either side. */
  failures?: CaseComparison["failures"];
  /** A larger share failed on the new side, but that could be chance. */
  failuresMayHaveRisen: boolean;
}

interface FailureTally {
  failed: number;
  attempted: number;
  /** The names of the metrics that counted some failures. */
  kinds: string[];
  causes: string[];
}

/** Whether a metric is a count of which any is too many, such as failed requests, wrong answers or corrupt pages. */
export function countsFailures({ overRepeats, better }: MetricDefinition): boolean {
  return overRepeats === "sum" && better === "lower";
}

export function compareFailures(cases: Sides<readonly Case[]>, confidence: number): FailureComparison {
  const { base, next } = mapSides(cases, tallyFailures);
  if (base.failed === 0 && next.failed === 0) return { failuresMayHaveRisen: false };

  const baseShare = failedShareOf(base, confidence);
  const newShare = failedShareOf(next, confidence);
  const hasNewKind = next.kinds.some((kind) => !base.kinds.includes(kind));
  // A base that lists no causes may have had any.
  const hasNewCause = base.causes.length > 0 && next.causes.some((cause) => !base.causes.includes(cause));
  const isNew = base.failed === 0 || hasNewKind || hasNewCause || newShare.low > baseShare.high;

  const failures: CaseComparison["failures"] = { base: base.failed, new: next.failed, isNew };
  if (next.failed > 0 && !cases.next.some(hasSuccess)) failures.all = true;
  return { failures, failuresMayHaveRisen: !isNew && newShare.estimate > baseShare.estimate };
}

/** The share that failed on each side, or undefined if a side does not count its successes. */
export function failedShares(cases: Sides<readonly Case[]>): Sides<Interval> | undefined {
  if (!countsSuccesses(cases.base) || !countsSuccesses(cases.next)) return undefined;
  return mapSides(cases, (side) => failedShareOf(tallyFailures(side)));
}

export function mostlyFailed(cases: readonly Case[]): boolean {
  const { failed, attempted } = tallyFailures(cases);
  return countsSuccesses(cases) && failed > attempted / 2;
}

export function tallyFailures(cases: readonly Case[]): FailureTally {
  const names = cases.flatMap(({ metrics }) =>
    Object.keys(metrics).filter((name) => countsFailures(metrics[name])),
  );
  const kinds = [...new Set(names)].filter((name) => totalOf(cases, name) > 0);
  const listed = cases.flatMap(({ failures }) => failures ?? []);
  // The kinds overlap, as a wrong answer is also a failed request. So the largest count is taken, and not their sum.
  const listedCount = sum(listed.map(({ count }) => count));
  const failed = maxOf([listedCount, ...kinds.map((name) => totalOf(cases, name))]);
  return {
    failed,
    attempted: failed + totalOf(cases, "completed"),
    kinds,
    causes: listed.map(({ cause }) => cause),
  };
}

function totalOf(cases: readonly Case[], name: string): number {
  const total = sum(cases.map((each) => metricOf(each, name)?.value));
  return Math.min(MAX_COUNT, Math.max(0, Math.ceil(total)));
}

function failedShareOf({ failed, attempted }: FailureTally, confidence?: number): Interval {
  return proportionInterval(failed, Math.max(1, attempted), { confidence });
}

function countsSuccesses(cases: readonly Case[]): boolean {
  return cases.some((each) => metricOf(each, "completed"));
}

/** Where a tool counts no successes, any primary figure shows that something succeeded. */
function hasSuccess(measured: Case): boolean {
  const completed = metricOf(measured, "completed");
  if (completed) return completed.value > 0;
  return Object.values(measured.metrics).some((metric) => metric.primary && !countsFailures(metric));
}
