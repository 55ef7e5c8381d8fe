import { proportionInterval } from "@llmkit/stats";
import type { Case, MetricDefinition } from "../document.js";
import { metricOf } from "./sides.js";
import type { CaseComparison } from "./types.js";

/** Failed requests, wrong answers, corrupt pages: counts of which any is too many. */
export function countsFailures({ overRepeats, better }: MetricDefinition): boolean {
  return overRepeats === "sum" && better === "lower";
}

/** They are new if the base had none of that kind or cause, or a clearly smaller share. */
export function compareFailures(
  base: readonly Case[],
  next: readonly Case[],
  confidence: number,
): (NonNullable<CaseComparison["failures"]> & { isOpen: boolean }) | undefined {
  const [before, after] = [tally(base), tally(next)];
  if (before.failed === 0 && after.failed === 0) return undefined;

  const share = ({ failed, tried }: Tally) => proportionInterval(failed, tried || 1, { confidence });
  const isNew =
    before.failed === 0 ||
    after.kinds.some((kind) => !before.kinds.includes(kind)) ||
    (before.causes.length > 0 && after.causes.some((cause) => !before.causes.includes(cause))) ||
    share(after).low > share(before).high;
  const isOpen = !isNew && share(after).estimate > share(before).estimate;
  return { base: before.failed, new: after.failed, isNew, isOpen };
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
