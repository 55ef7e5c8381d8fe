// Follows a "cannot tell" with what the comparison did and did not check, and with what would settle it.
import { maxOf } from "@llmkit/core";
import { type Comparison, countsInVerdict, type MetricComparison, regressionLimit } from "@llmkit/results";
import { formatShare } from "./format.js";

/** What the evidence is counted in. */
export type EvidenceUnit = "repeats" | "pairs";

const MAX_LISTED_DOUBTS = 5;

export function adviceLines(comparison: Comparison, unit: EvidenceUnit): string[] {
  if (comparison.verdict !== "cannot-tell") return [];
  if (comparison.unchecked?.length) return uncheckedLines(comparison, unit);

  const undecided = metricsOf(comparison).filter(({ verdict }) => verdict === "cannot-tell");
  const exception = undecided.some(({ alarmOnly }) => alarmOnly) ? ", the alarm-only metrics aside" : "";
  const limit = formatShare(regressionLimit(comparison.tolerance));
  const ruledOut = `A regression of ${limit} is ruled out${exception}.`;
  const needed = enoughForAll(undecided.filter(countsInVerdict).map(({ repeatsNeeded }) => repeatsNeeded));
  if (needed === undefined) return [ruledOut];
  return [`${ruledOut} For a full verdict, about ${describeCount(needed, unit)} should settle it.`];
}

/** Says why the gate does not pass, although nothing is shown to be worse. */
export function uncheckedLines(comparison: Comparison, unit: EvidenceUnit): string[] {
  const { verdict, unchecked = [], cases } = comparison;
  if (verdict !== "cannot-tell" || unchecked.length === 0) return [];

  const lines = unchecked.slice(0, MAX_LISTED_DOUBTS).map((doubt) => {
    const caseName = doubt.case && cases.length > 1 ? `${doubt.case}: ` : "";
    return `Not checked: ${caseName}${doubt.message}.`;
  });
  const hiddenCount = unchecked.length - lines.length;
  if (hiddenCount > 0) lines.push(`And ${hiddenCount} more, which --json lists.`);
  const noisy = metricsOf(comparison).filter((metric) => metric.unchecked);
  if (noisy.length > 0) lines.push(noiseAdvice(noisy, unit));
  return lines;
}

function noiseAdvice(metrics: readonly MetricComparison[], unit: EvidenceUnit): string {
  const needed = enoughForAll(metrics.map(({ repeatsToCheck }) => repeatsToCheck));
  if (needed === undefined) {
    return `More ${unit} would hardly settle it: make each run longer, or choose steadier metrics with --metric.`;
  }
  if (unit === "pairs") {
    return `About ${needed} pairs should settle it: allow them with --max-pairs and --max-time.`;
  }
  if (metrics.some(({ repeats }) => repeats.base === 1 && repeats.new === 1)) {
    return `One repeat shows no noise: measure with --repeat ${needed} or more (5 or more on a noisy machine), or use llmkit ab.`;
  }
  return `About ${describeCount(needed, unit)} should settle it: measure with --repeat ${needed}.`;
}

function metricsOf({ cases }: Comparison): MetricComparison[] {
  return cases.flatMap(({ metrics }) => metrics);
}

/** The largest of the counts, or undefined if there are none or one of them is unknown. */
function enoughForAll(counts: readonly (number | undefined)[]): number | undefined {
  const known = counts.filter((count) => count !== undefined);
  return known.length > 0 && known.length === counts.length ? maxOf(known) : undefined;
}

function describeCount(count: number, unit: EvidenceUnit): string {
  return unit === "pairs" ? `${count} pairs` : `${count} repeats a side`;
}
