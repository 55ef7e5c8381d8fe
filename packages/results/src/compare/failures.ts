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
  const kinds = new Set(
    [...base, ...next].flatMap(({ metrics }) =>
      Object.keys(metrics).filter((name) => countsFailures(metrics[name])),
    ),
  );
  const [before, after] = [base, next].map((side) => {
    const counts = [...kinds].map((name) => totalOf(side, name));
    // The kinds overlap: a wrong answer is also a failed request.
    const failed = Math.max(
      0,
      ...counts,
      causesOf(side).reduce((sum, { count }) => sum + count, 0),
    );
    return { counts, failed, tried: failed + totalOf(side, "completed"), causes: causesOf(side) };
  });
  if (before.failed === 0 && after.failed === 0) return undefined;

  const share = ({ failed, tried }: typeof before) => proportionInterval(failed, tried || 1, { confidence });
  const known = new Set(before.causes.map(({ cause }) => cause));
  const isNew =
    before.failed === 0 ||
    after.counts.some((count, at) => count > 0 && before.counts[at] === 0) ||
    (known.size > 0 && after.causes.some(({ cause }) => !known.has(cause))) ||
    share(after).low > share(before).high;
  const isOpen = !isNew && share(after).estimate > share(before).estimate;
  return { base: before.failed, new: after.failed, isNew, isOpen };
}

function totalOf(cases: readonly Case[], name: string): number {
  const sum = cases.reduce((total, each) => total + (metricOf(each, name)?.value ?? 0), 0);
  return Math.min(2 ** 50, Math.max(0, Math.ceil(sum)));
}

function causesOf(cases: readonly Case[]): NonNullable<Case["failures"]> {
  return cases.flatMap(({ failures }) => failures ?? []);
}
