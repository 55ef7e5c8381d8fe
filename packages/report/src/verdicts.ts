// The words and colours of a comparison, which its card and its tables share.
import type { CaseComparison, Comparison, MetricComparison, Verdict } from "@llmkit/results";
import type { RichCell, Tone } from "./model.js";
import { percent } from "./words.js";

/** `rank` is the order in which the verdicts matter. */
export const VERDICTS: Record<Verdict, { text: string; tone: Tone; rank: number }> = {
  worse: { text: "worse", tone: "bad", rank: 0 },
  "cannot-tell": { text: "cannot tell", tone: "warn", rank: 1 },
  better: { text: "better", tone: "good", rank: 2 },
  same: { text: "same", tone: "plain", rank: 3 },
};

export function verdictRank({ verdict }: { verdict?: Verdict }): number {
  return verdict ? VERDICTS[verdict].rank : Object.keys(VERDICTS).length;
}

/** An older comparison may have an interval that passes -100%, which a figure that is never negative cannot reach. */
export function lowEndOf({ low, base, new: next }: MetricComparison): number | undefined {
  return low !== undefined && base > 0 && next >= 0 ? Math.max(low, -1) : low;
}

export function intervalText(metric: MetricComparison): string | undefined {
  const low = lowEndOf(metric);
  return low === undefined || metric.high === undefined
    ? undefined
    : `${percent(low)} to ${percent(metric.high)}`;
}

/** A label can be a command, so no punctuation touches its end. */
export function sidesOf({ base, new: next }: Comparison): string {
  return `Base: ${base.label} · New: ${next.label}`;
}

export function failureVerdict({ isNew, all }: NonNullable<CaseComparison["failures"]>): RichCell {
  if (all) return { text: "all failed", tone: "bad" };
  return isNew ? { text: "new failures", tone: "bad" } : { text: "not new" };
}

export function repeatUnit(tool: string): string {
  return tool === "ab" ? "pair" : "repeat";
}
