// What a comparison means for a gate. A gate passes only what it has checked.
import type { CaseComparison, Comparison, Doubt, MetricComparison } from "./types.js";

/** By default a gate passes only if its evidence rules out a regression of this size. */
const GROSS_REGRESSION = 0.25;

export type GateOutcome = "passed" | "failed" | "unchecked";

/** `strict` asks for a full verdict, where the default only asks that no gross regression could hide. */
export function gateOutcome(
  comparison: Comparison | undefined,
  { strict = false }: { strict?: boolean } = {},
): GateOutcome {
  if (comparison === undefined) return "unchecked";
  if (comparison.verdict === "worse") return "failed";
  if (comparison.verdict !== "cannot-tell") return "passed";
  if (strict) return "unchecked";
  // A comparison of the first release has no such list, so it does not say what it ruled out.
  return comparison.unchecked?.length === 0 ? "passed" : "unchecked";
}

/** The regression that must be ruled out. A tolerance above 25% has already accepted more. */
export function regressionLimit(tolerance: number): number {
  return Math.max(GROSS_REGRESSION, tolerance);
}

/** A change with its sign turned so that worse is positive. */
export function lossOf({ better }: MetricComparison, change: number): number {
  return better === "higher" ? -change : change;
}

/**
 * Whether a metric's verdict is part of its case's verdict. An alarm-only metric that is `cannot-tell` is part of it
 * only if its measured change is a gross regression.
 */
export function countsInVerdict(row: MetricComparison): boolean {
  if (!row.primary) return false;
  if (!row.alarmOnly || row.verdict !== "cannot-tell") return true;
  return lossOf(row, row.change ?? 0) > GROSS_REGRESSION;
}

/** Whether more runs could change the verdict. They cannot mend a missing case or different work. */
export function needsMoreRuns({ verdict, cases }: Comparison): boolean {
  if (verdict === "worse") return false;
  return cases.some(({ sources, workDifferences = [], metrics }) => {
    if (sources.base !== sources.new || workDifferences.some(({ isCertain }) => isCertain)) return false;
    return metrics.some((row) => row.verdict === "cannot-tell" && countsInVerdict(row));
  });
}

/** The doubt that a case's noise leaves, if it leaves one. */
export function noiseDoubts({ name, metrics }: CaseComparison, tolerance: number): Doubt[] {
  const names = metrics.filter(({ unchecked }) => unchecked).map((row) => row.name);
  if (names.length === 0) return [];
  const limitPercent = Number((100 * regressionLimit(tolerance)).toPrecision(6));
  const message = `a regression of ${limitPercent}% is not ruled out for ${names.join(", ")}`;
  return [{ code: "not-ruled-out", message, case: name }];
}
