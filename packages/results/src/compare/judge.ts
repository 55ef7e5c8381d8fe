// Gives each metric its interval and its verdict.
//
// Many metrics are tested at once, so each has a chance to raise a false alarm. Holm's step-down method keeps the
// chance of any false alarm within 1 - confidence. It is applied to two families separately, the main metrics and the
// tails, so that the many tails do not blunt the few main metrics. Each interval is as wide as its step in that
// method, so that an interval excludes zero exactly when its test rejects.
//
// A metric is `same` if its interval lies within the tolerance. It is `better` or `worse` if its interval excludes
// zero and the change itself is beyond the tolerance. Otherwise it is `cannot-tell`.
import { type Evidence, holm } from "@llmkit/stats";
import type { MetricRole } from "./deciding.js";
import type { Reading } from "./readings.js";
import { ruleOutRegression } from "./rule-out.js";
import type { Criteria, MetricComparison, Verdict } from "./types.js";

// Three repeats are the fewest that show the noise well enough to say how many more it takes.
const FIRST_REPEATS_TO_TRY = 3;
// No benchmark accepts a larger --repeat, so more would be useless as advice.
const MAX_ADVISED_REPEATS = 1000;
// This lets a change of exactly the tolerance, such as 105 against 100, count as within it.
const ROUNDING_SLACK = 1e-12;
// Each family's share of 1 - confidence. The tests are two-sided, so the risk of a false `worse` is half their sum.
const RISK_SHARES: Record<MetricRole["family"], number> = { main: 1, tail: 0.5 };
// Of several verdicts, the one that comes first here stands for all.
const VERDICT_PRECEDENCE: readonly Verdict[] = ["worse", "cannot-tell", "better", "same"];

/** A metric's place in Holm's method. */
interface HolmStep {
  adjustedPValue: number;
  /** The metric's interval has the confidence 1 - alpha / `alphaDivisor`. */
  alphaDivisor: number;
}

/** Fills in the `row` of each reading. */
export function judge(readings: readonly Reading[], criteria: Criteria): void {
  const { tolerance } = criteria;
  const alpha = 1 - criteria.confidence;
  const steps = new Map([...holmSteps(readings, "main", alpha), ...holmSteps(readings, "tail", alpha)]);
  for (const reading of readings) {
    const { row, evidence } = reading;
    if (evidence) {
      // A metric that does not decide has no step, and is tested by itself.
      const step = steps.get(reading);
      const confidence = 1 - alpha / (step?.alphaDivisor ?? 1);
      row.pValue = step?.adjustedPValue ?? evidence.pValue;
      Object.assign(row, judgeByEvidence(reading, evidence, { tolerance, confidence }));
    } else {
      Object.assign(row, judgeWithoutEvidence(reading, tolerance));
    }

    if (row.primary && row.verdict === "cannot-tell") {
      Object.assign(row, ruleOutRegression(reading, criteria));
    }
    if (!row.better) {
      delete row.verdict;
      delete row.reason;
      delete row.repeatsNeeded;
    }
  }
}

function holmSteps(
  readings: readonly Reading[],
  family: MetricRole["family"],
  alpha: number,
): Map<Reading, HolmStep> {
  const tests = readings.flatMap((reading) => {
    const { role, evidence } = reading;
    return evidence && role?.family === family ? { reading, pValue: evidence.pValue } : [];
  });
  tests.sort((a, b) => a.pValue - b.pValue);

  const share = RISK_SHARES[family];
  const adjusted = holm(tests.map(({ pValue }) => pValue)).map((pValue) => Math.min(1, pValue / share));
  const rejectedCount = adjusted.filter((pValue) => pValue < alpha).length;

  const steps = new Map<Reading, HolmStep>();
  for (const [position, { reading }] of tests.entries()) {
    // The method stops at the first test that does not reject, and every later test stays at that step.
    const testsLeft = tests.length - Math.min(position, rejectedCount);
    steps.set(reading, { adjustedPValue: adjusted[position], alphaDivisor: testsLeft / share });
  }
  return steps;
}

function judgeWithoutEvidence({ row, isExact }: Reading, tolerance: number): Partial<MetricComparison> {
  if (!isExact) {
    return {
      verdict: "cannot-tell",
      reason: "one repeat a side shows no noise",
      repeatsNeeded: FIRST_REPEATS_TO_TRY,
    };
  }
  const { change } = row;
  if (change === undefined) return { verdict: directionOf(row) };
  return { low: change, high: change, verdict: isWithin(change, tolerance) ? "same" : directionOf(row) };
}

function judgeByEvidence(
  reading: Reading,
  evidence: Evidence,
  criteria: Criteria,
): Partial<MetricComparison> {
  const { row } = reading;
  const { tolerance } = criteria;
  const interval = evidence.interval(criteria);
  const low = toChange(reading, interval.low);
  const high = toChange(reading, interval.high);
  // An end of -Infinity on the log scale becomes a finite change of -100%, so the interval itself is checked too.
  const isBounded = Number.isFinite(interval.low) && Number.isFinite(low) && Number.isFinite(high);
  const bounds = isBounded ? { low, high } : {};

  if (isWithin(low, tolerance) && isWithin(high, tolerance)) return { ...bounds, verdict: "same" };
  const isBeyondTolerance = row.change === undefined || !isWithin(row.change, tolerance);
  const excludesZero = interval.low > 0 || interval.high < 0;
  if (isBeyondTolerance && excludesZero) return { ...bounds, verdict: directionOf(row) };

  // A verdict needs an interval that is clear of zero if the change is large, and clear of the tolerance if not.
  const distance = isBeyondTolerance ? evidence.estimate : distanceToTolerance(reading, evidence, tolerance);
  const oneMoreRepeat = Math.min(row.repeats.base, row.repeats.new) + 1;
  const repeatsNeeded = Math.max(evidence.samplesNeeded(distance, criteria), oneMoreRepeat);
  const reason = isBeyondTolerance ? "the change could be noise" : "the change could be past the tolerance";
  if (repeatsNeeded > MAX_ADVISED_REPEATS) {
    const hopeless = `${reason}, and ${MAX_ADVISED_REPEATS} repeats would not settle it`;
    return { ...bounds, verdict: "cannot-tell", reason: hopeless };
  }
  return { ...bounds, verdict: "cannot-tell", reason, repeatsNeeded };
}

/** Where the base is 0, no difference is no change, and any other difference has no relative size: NaN. */
function toChange({ scale }: Reading, value: number): number {
  if (value === 0) return 0;
  return scale ? scale.toChange(value) : Number.NaN;
}

/** How far the estimate is from the nearer edge of the tolerance, on the evidence's scale. */
function distanceToTolerance({ scale }: Reading, { estimate }: Evidence, tolerance: number): number {
  const lowEdge = scale?.fromChange(-tolerance) ?? 0;
  const highEdge = scale?.fromChange(tolerance) ?? 0;
  return Math.min(Math.abs(lowEdge - estimate), Math.abs(highEdge - estimate));
}

function isWithin(change: number, tolerance: number): boolean {
  return Math.abs(change) <= tolerance + ROUNDING_SLACK;
}

function directionOf(row: MetricComparison): Verdict {
  const hasRisen = row.new > row.base;
  const higherIsBetter = row.better === "higher";
  return hasRisen === higherIsBetter ? "better" : "worse";
}

/** The verdict of several things together. With no verdict at all, it is `cannot-tell`. */
export function combineVerdicts(verdicts: readonly (Verdict | undefined)[]): Verdict {
  return VERDICT_PRECEDENCE.find((verdict) => verdicts.includes(verdict)) ?? "cannot-tell";
}
