import { type Evidence, holm } from "@llmkit/stats";
import type { Role } from "./deciding.js";
import type { Reading } from "./readings.js";
import { ruleOut } from "./rule-out.js";
import type { MetricComparison, Verdict } from "./types.js";

export interface Standard {
  tolerance: number;
  confidence: number;
}

// The fewest that show the noise well enough to say how many more it takes.
const FIRST_REPEATS = 3;
const MOST_REPEATS = 1000;
// Lets a change of exactly the tolerance, such as 105 against 100, count as within it.
const ROUNDING = 1e-12;
// Each family's part of 1 - confidence. The tests are two-sided, so a false `worse` has half the sum of these.
const RISK_SHARES = { main: 1, tail: 0.5 };

/** A row's place in Holm's method. */
interface Step {
  pValue: number;
  /** The row's interval has the risk of a false alarm divided by this, so that it and the verdict agree. */
  divisor: number;
}

/**
 * Fills in each row's interval and verdict. Each family of metrics shares its own risk of a false alarm by Holm's
 * method, so that the many tails do not blunt the few main metrics.
 */
export function judge(readings: readonly Reading[], standard: Standard): void {
  const { tolerance } = standard;
  const alpha = 1 - standard.confidence;
  const steps = new Map([...holmSteps(readings, "main", alpha), ...holmSteps(readings, "tail", alpha)]);
  for (const reading of readings) {
    const { row, evidence } = reading;
    const step = steps.get(row);
    if (evidence) row.pValue = step?.pValue ?? evidence.pValue;
    const own = { tolerance, confidence: 1 - alpha / (step?.divisor ?? 1) };
    Object.assign(row, evidence ? byEvidence(reading, evidence, own) : withoutEvidence(reading, tolerance));
    if (row.primary && row.verdict === "cannot-tell") Object.assign(row, ruleOut(reading, standard));
    if (!row.better) for (const key of ["verdict", "reason", "repeatsNeeded"] as const) delete row[key];
  }
}

function holmSteps(
  readings: readonly Reading[],
  family: Role["family"],
  alpha: number,
): [MetricComparison, Step][] {
  const share = RISK_SHARES[family];
  const tests = readings.flatMap(({ row, role, evidence }) =>
    evidence && role?.family === family ? { row, pValue: evidence.pValue } : [],
  );
  tests.sort((a, b) => a.pValue - b.pValue);
  const adjusted = holm(tests.map(({ pValue }) => pValue)).map((p) => Math.min(1, p / share));
  const rejected = adjusted.filter((p) => p < alpha).length;
  return tests.map(({ row }, rank) => [
    row,
    { pValue: adjusted[rank], divisor: (tests.length - Math.min(rank, rejected)) / share },
  ]);
}

function withoutEvidence({ row, exact }: Reading, tolerance: number): Partial<MetricComparison> {
  if (!exact)
    return {
      verdict: "cannot-tell",
      reason: "one repeat a side shows no noise",
      repeatsNeeded: FIRST_REPEATS,
    };
  const { change } = row;
  if (change === undefined) return { verdict: directionOf(row) };
  return { low: change, high: change, verdict: isWithin(change, tolerance) ? "same" : directionOf(row) };
}

function byEvidence(
  { row, scale }: Reading,
  evidence: Evidence,
  standard: Standard,
): Partial<MetricComparison> {
  const { tolerance } = standard;
  const interval = evidence.interval(standard);
  const [low, high] = [interval.low, interval.high].map((end) =>
    end === 0 ? 0 : (scale?.toChange(end) ?? NaN),
  );
  const isBounded = [interval.low, low, high].every(Number.isFinite);
  const ends = isBounded ? { low, high } : {};
  const beyond = !isWithin(row.change ?? Infinity, tolerance);
  if (isWithin(low, tolerance) && isWithin(high, tolerance)) return { ...ends, verdict: "same" };
  if (beyond && (interval.low > 0 || interval.high < 0)) return { ...ends, verdict: directionOf(row) };

  const edges = [-tolerance, tolerance].map((edge) => (scale?.fromChange(edge) ?? 0) - evidence.estimate);
  const distance = beyond ? evidence.estimate : Math.min(...edges.map(Math.abs));
  const needed = Math.max(
    evidence.samplesNeeded(distance, standard),
    Math.min(row.repeats.base, row.repeats.new) + 1,
  );
  const reason = beyond ? "the change could be noise" : "the change could be past the tolerance";
  return needed > MOST_REPEATS
    ? {
        ...ends,
        verdict: "cannot-tell",
        reason: `${reason}, and ${MOST_REPEATS} repeats would not settle it`,
      }
    : { ...ends, verdict: "cannot-tell", reason, repeatsNeeded: needed };
}

function isWithin(change: number, tolerance: number): boolean {
  return Math.abs(change) <= tolerance + ROUNDING;
}

function directionOf(row: MetricComparison): Verdict {
  return row.new > row.base === (row.better === "higher") ? "better" : "worse";
}

/** The verdict of several things together. Of nothing, it cannot tell. */
export function overall(verdicts: readonly (Verdict | undefined)[]): Verdict {
  const order = ["worse", "cannot-tell", "better", "same"] as const;
  return order.find((verdict) => verdicts.includes(verdict)) ?? "cannot-tell";
}
