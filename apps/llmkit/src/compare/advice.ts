// What an open comparison did and did not check, and what would settle it.
import { type Comparison, countsInVerdict, type MetricComparison, regressionLimit } from "@llmkit/results";

/** What the evidence is counted in. */
export type EvidenceUnit = "repeats" | "pairs";

const SHOWN_DOUBTS = 5;

export function plainPercent(share: number): string {
  return `${Number((100 * share).toPrecision(6))}%`;
}

/** The lines that follow an open verdict. */
export function adviceLines(comparison: Comparison, unit: EvidenceUnit): string[] {
  if (comparison.verdict !== "cannot-tell") return [];
  if (comparison.unchecked?.length) return uncheckedLines(comparison, unit);
  const rows = rowsOf(comparison).filter(({ verdict }) => verdict === "cannot-tell");
  const exception = rows.some(({ alarmOnly }) => alarmOnly) ? ", the alarm-only metrics aside" : "";
  const limit = plainPercent(regressionLimit(comparison.tolerance));
  const ruledOut = `A regression of ${limit} is ruled out${exception}.`;
  const open = rows.filter(countsInVerdict);
  const needed = largest(open.map(({ repeatsNeeded }) => repeatsNeeded));
  if (needed === undefined) return [ruledOut];
  return [`${ruledOut} For a full verdict, about ${countOf(needed, unit)} should settle it.`];
}

/** Why the gate does not pass although nothing is shown to be worse. */
export function uncheckedLines(comparison: Comparison, unit: EvidenceUnit): string[] {
  const { verdict, unchecked = [], cases } = comparison;
  if (verdict !== "cannot-tell" || unchecked.length === 0) return [];
  const reasons = unchecked.slice(0, SHOWN_DOUBTS).map((doubt) => {
    const place = doubt.case && cases.length > 1 ? `${doubt.case}: ` : "";
    return `Not checked: ${place}${doubt.message}.`;
  });
  const hidden = unchecked.length - reasons.length;
  const noisy = rowsOf(comparison).filter((row) => row.unchecked);
  return [
    ...reasons,
    ...(hidden > 0 ? [`And ${hidden} more, which --json lists.`] : []),
    ...(noisy.length > 0 ? [noiseAdvice(noisy, unit)] : []),
  ];
}

function noiseAdvice(rows: readonly MetricComparison[], unit: EvidenceUnit): string {
  const needed = largest(rows.map(({ repeatsToCheck }) => repeatsToCheck));
  if (needed === undefined)
    return `More ${unit} would hardly settle it: make each run longer, or choose steadier metrics with --metric.`;
  if (unit === "pairs")
    return `About ${needed} pairs should settle it: allow them with --max-pairs and --max-time.`;
  if (rows.some(({ repeats }) => repeats.base + repeats.new === 2))
    return `One repeat shows no noise: measure with --repeat ${needed} or more (5 or more on a noisy machine), or use llmkit ab.`;
  return `About ${countOf(needed, unit)} should settle it: measure with --repeat ${needed}.`;
}

function rowsOf({ cases }: Comparison): MetricComparison[] {
  return cases.flatMap(({ metrics }) => metrics);
}

/** Undefined if there are none, or one is unknown. */
function largest(counts: readonly (number | undefined)[]): number | undefined {
  if (counts.length === 0 || counts.includes(undefined)) return undefined;
  return counts.reduce<number>((max, count = 0) => Math.max(max, count), 0);
}

function countOf(count: number, unit: EvidenceUnit): string {
  return unit === "pairs" ? `${count} pairs` : `${count} repeats a side`;
}
