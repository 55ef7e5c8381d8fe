// Whether a metric's evidence rules out a gross regression. Every metric must do so by itself for a gate to pass,
// which makes this an intersection-union test: it needs no correction for the number of metrics.
import type { Evidence } from "@llmkit/stats";
import { lossOf, regressionLimit } from "./gate.js";
import type { Standard } from "./judge.js";
import type { Reading } from "./readings.js";
import type { MetricComparison } from "./types.js";

// Between equal runs, the mean of even a thin tail is seldom off by this factor.
const ALARMING_RATIO = 2;

/** What to add to a deciding row whose verdict is open. */
export function ruleOut(reading: Reading, standard: Standard): Partial<MetricComparison> {
  const { row, evidence, scale } = reading;
  if (!evidence) return row.alarmOnly ? {} : { unchecked: true, repeatsToCheck: row.repeatsNeeded };
  // A rate that was 0 cannot fall.
  if (!scale && row.better === "higher") return {};

  const limit = regressionLimit(standard.tolerance);
  const interval = evidence.interval(standard);
  const worstEnd = row.better === "higher" ? interval.low : interval.high;
  const worstCase = Number.isFinite(worstEnd) ? scale?.toChange(worstEnd) : undefined;
  const bound = worstCase !== undefined && Number.isFinite(worstCase) ? { worstCase } : {};
  const isRuledOut = worstCase !== undefined && lossOf(row, worstCase) < limit;
  if (isRuledOut || (row.alarmOnly && !isAlarming(row, evidence, standard))) return bound;

  const repeatsToCheck = repeatsToSettle(reading, evidence, standard);
  return { ...bound, unchecked: true, ...(repeatsToCheck !== undefined && { repeatsToCheck }) };
}

/** A noisy metric holds a gate only when it measured a gross regression that does not look like its noise. */
function isAlarming(row: MetricComparison, evidence: Evidence, { tolerance, confidence }: Standard): boolean {
  if (row.change === undefined || lossOf(row, row.change) <= regressionLimit(tolerance)) return false;
  const ratio = row.better === "higher" ? row.base / row.new : row.new / row.base;
  return evidence.pValue < 1 - confidence || ratio >= ALARMING_RATIO;
}

/** The repeats that would rule the regression out or give a verdict, whichever comes first. */
function repeatsToSettle(
  { row, scale }: Reading,
  evidence: Evidence,
  standard: Standard,
): number | undefined {
  const limit = regressionLimit(standard.tolerance);
  if (!scale || row.change === undefined || lossOf(row, row.change) >= limit) return row.repeatsNeeded;
  const distance = scale.fromChange(lossOf(row, limit)) - evidence.estimate;
  const oneMore = Math.min(row.repeats.base, row.repeats.new) + 1;
  const needed = Math.max(evidence.samplesNeeded(distance, standard), oneMore);
  const fewest = Math.min(needed, row.repeatsNeeded ?? Infinity);
  return Number.isFinite(fewest) ? fewest : undefined;
}
