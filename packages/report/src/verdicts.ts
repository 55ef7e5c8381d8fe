// The words and colours of a comparison, which its card and its tables share.
import type { CaseComparison, Comparison, MetricComparison, Verdict } from "@llmkit/results";
import { formatChange } from "./format.js";
import type { Command, RichCell, Tone } from "./outline-types.js";

/** One metric of one compared case. */
export interface ComparedMetric {
  compared: CaseComparison;
  metric: MetricComparison;
}

export type ComparedFailures = NonNullable<CaseComparison["failures"]>;

export function comparedMetricsOf({ cases }: Comparison): ComparedMetric[] {
  return cases.flatMap((compared) => compared.metrics.map((metric) => ({ compared, metric })));
}

/** The verdict with the lowest `rank` matters most. */
export const VERDICTS: Record<Verdict, { text: string; tone: Tone; rank: number }> = {
  worse: { text: "worse", tone: "bad", rank: 0 },
  "cannot-tell": { text: "cannot tell", tone: "warn", rank: 1 },
  better: { text: "better", tone: "good", rank: 2 },
  same: { text: "same", tone: "plain", rank: 3 },
};

/** A metric without a verdict comes last. */
export function verdictRank(verdict: Verdict | undefined): number {
  return verdict ? VERDICTS[verdict].rank : Object.keys(VERDICTS).length;
}

/** An older comparison may have an interval that passes -100%, which a figure that is never negative cannot reach. */
export function lowEndOf({ low, base, new: next }: MetricComparison): number | undefined {
  return low !== undefined && base > 0 && next >= 0 ? Math.max(low, -1) : low;
}

export function intervalText(metric: MetricComparison): string | undefined {
  const low = lowEndOf(metric);
  if (low === undefined || metric.high === undefined) return undefined;
  return `${formatChange(low)} to ${formatChange(metric.high)}`;
}

/** The sides of `llmkit ab` are commands, unless a program gave it functions, which are labelled `base` and `new`. */
export function sideCommands({ base, new: next }: Comparison, tool: string): Command[] {
  if (tool !== "ab" || base.label === "base") return [];
  return [
    { label: "Base", text: base.label },
    { label: "New", text: next.label },
  ];
}

/** Names the two sides, unless they are shown as commands. A label may be copied, so no punctuation touches its end. */
export function sidesText(comparison: Comparison, tool: string): string | undefined {
  if (sideCommands(comparison, tool).length > 0) return undefined;
  return `Base: ${comparison.base.label} · New: ${comparison.new.label}`;
}

export function failureVerdict({ isNew, all }: ComparedFailures): RichCell {
  if (all) return { text: "all failed", tone: "bad" };
  return isNew ? { text: "new failures", tone: "bad" } : { text: "not new" };
}

/** Such as "measured", or "measured against simulated". */
export function comparedSources({ sources }: CaseComparison): string {
  return sources.base === sources.new ? sources.new : `${sources.base} against ${sources.new}`;
}

/** `llmkit ab` repeats its two sides together, in pairs. */
export function repeatNoun(tool: string): string {
  return tool === "ab" ? "pair" : "repeat";
}
