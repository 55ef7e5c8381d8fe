// Whether a metric's evidence rules out a gross regression. Every metric must do so by itself for a gate to pass,
// which makes this an intersection-union test: it needs no correction for the number of metrics.
import { withoutUndefined } from "@llmkit/core";
import type { Evidence } from "@llmkit/stats";
import { lossOf, regressionLimit } from "./gate.js";
import type { Reading } from "./readings.js";
import type { Criteria, MetricComparison } from "./types.js";

// Between equal runs, even a tail with few samples is seldom off by this factor.
const ALARMING_RATIO = 2;

type RuleOutFields = Pick<MetricComparison, "worstCase" | "unchecked" | "repeatsToCheck">;

/** The fields to add to the row of a deciding metric whose verdict is `cannot-tell`. */
export function ruleOutRegression(reading: Reading, criteria: Criteria): RuleOutFields {
  const { row, evidence, scale } = reading;
  if (!evidence) return row.alarmOnly ? {} : { unchecked: true, repeatsToCheck: row.repeatsNeeded };
  // A rate that was 0 cannot fall.
  if (!scale && row.better === "higher") return {};

  const worstCase = worstCaseOf(reading, evidence, criteria);
  const isRuledOut = worstCase !== undefined && lossOf(row, worstCase) < regressionLimit(criteria.tolerance);
  const isExcused = row.alarmOnly && !isAlarming(row, evidence, criteria);
  if (isRuledOut || isExcused) return withoutUndefined({ worstCase });

  const repeatsToCheck = repeatsToSettle(reading, evidence, criteria);
  return withoutUndefined({ worstCase, unchecked: true, repeatsToCheck });
}

/** The change at the worse end of the metric's own interval, or undefined if that end is unbounded. */
function worstCaseOf({ row, scale }: Reading, evidence: Evidence, criteria: Criteria): number | undefined {
  const interval = evidence.interval(criteria);
  const worseEnd = row.better === "higher" ? interval.low : interval.high;
  if (!scale || !Number.isFinite(worseEnd)) return undefined;
  const change = scale.toChange(worseEnd);
  return Number.isFinite(change) ? change : undefined;
}

/** An alarm-only metric holds a gate only when it measured a gross regression that does not look like its noise. */
function isAlarming(row: MetricComparison, evidence: Evidence, { tolerance, confidence }: Criteria): boolean {
  if (row.change === undefined || lossOf(row, row.change) <= regressionLimit(tolerance)) return false;
  const timesWorse = row.better === "higher" ? row.base / row.new : row.new / row.base;
  return evidence.pValue < 1 - confidence || timesWorse >= ALARMING_RATIO;
}

/** The repeats that would rule the regression out or give a verdict, whichever takes fewer. */
function repeatsToSettle(
  { row, scale }: Reading,
  evidence: Evidence,
  criteria: Criteria,
): number | undefined {
  const limit = regressionLimit(criteria.tolerance);
  // More repeats cannot rule out a regression that was itself measured. They can only give a verdict.
  if (!scale || row.change === undefined || lossOf(row, row.change) >= limit) return row.repeatsNeeded;

  const changeAtLimit = row.better === "higher" ? -limit : limit;
  const distance = scale.fromChange(changeAtLimit) - evidence.estimate;
  const oneMoreRepeat = Math.min(row.repeats.base, row.repeats.new) + 1;
  const toRuleOut = Math.max(evidence.samplesNeeded(distance, criteria), oneMoreRepeat);
  const fewest = Math.min(toRuleOut, row.repeatsNeeded ?? Infinity);
  return Number.isFinite(fewest) ? fewest : undefined;
}
