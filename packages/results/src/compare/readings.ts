// Reads each metric of a workload from both sides, and weighs the evidence that it changed. The evidence is about
// the difference of the logarithms, which is the log of the ratio. It comes from Welch's t for independent runs, and
// from an anytime-valid interval for the pairs of `ab`.
import { canonical, withoutUndefined } from "@llmkit/core";
import { anytimeMean, differenceOfMeans, type Evidence } from "@llmkit/stats";
import type { Metric } from "../document.js";
import { metricOf } from "../metric-values.js";
import { arePositive, changeOf, independentValues, runValue } from "./change.js";
import { decidingMetrics, isGoodput, type MetricRole } from "./deciding.js";
import { countsFailures } from "./failures.js";
import type { MetricComparison } from "./types.js";
import { casesOf, casesOfBoth, mapSides, type Sides, type Workload } from "./workloads.js";

/** A metric on both sides, before its verdict. */
export interface Reading {
  /** `judge` fills in its interval and verdict. */
  row: MetricComparison;
  /** Absent where the metric does not decide. */
  role?: MetricRole;
  /** About the log ratio, or about the difference where a value is 0 or less. Absent with too few repeats. */
  evidence?: Evidence;
  /** Absent where the base is 0, so that there is no relative change. */
  scale?: EvidenceScale;
  /** The change has no noise, so it needs no evidence. */
  isExact: boolean;
}

/** Converts between the quantity that the evidence is about and a relative change, such as 0.05 for 5% more. */
interface EvidenceScale {
  toChange(value: number): number;
  fromChange(change: number): number;
}

export interface ReadingOptions {
  /** The metrics that the user chose to decide. */
  metrics?: readonly string[];
  paired: boolean;
}

interface CaseReadings {
  readings: Reading[];
  /** Deciding metrics that only one side has. */
  oneSidedMetrics: string[];
  /** Deciding metrics whose unit is not the same in every run. */
  metricsWithOtherUnit: string[];
  /** Goodput was left out, because the runs counted it against different latency limits. */
  limitsDiffer: boolean;
}

const CHOSEN_BY_USER: MetricRole = { family: "main", alarmOnly: false };
const LOG_SCALE: EvidenceScale = { toChange: Math.expm1, fromChange: Math.log1p };
// Welch's t needs two values on one side and one on the other.
const MIN_UNPAIRED_VALUES = 3;

export function readMetrics(workloads: Sides<Workload>, { metrics, paired }: ReadingOptions): CaseReadings {
  const cases = casesOfBoth(workloads);
  const definitions = new Map<string, Metric>(cases.flatMap((each) => Object.entries(each.metrics)));
  const roles = metrics ? new Map(metrics.map((name) => [name, CHOSEN_BY_USER])) : decidingMetrics(cases);
  const limits = new Set(
    cases.flatMap(({ settings }) => (settings.limits ? canonical(settings.limits) : [])),
  );
  const isImported = workloads.base.isImported || workloads.next.isImported;

  const found: CaseReadings = {
    readings: [],
    oneSidedMetrics: [],
    metricsWithOtherUnit: [],
    limitsDiffer: false,
  };
  for (const [name, metric] of definitions) {
    if (countsFailures(metric)) continue;
    if (isGoodput(name) && limits.size > 1) {
      found.limitsDiffer = true;
      continue;
    }

    const role = metric.better ? roles.get(name) : undefined;
    // Other programs report other percentiles than llmkit does, and often no goodput.
    const mayBeAbsent = !role || role.alarmOnly || (role.family === "tail" && isImported);
    const hasOneUnit = cases.every((each) => (metricOf(each, name) ?? metric).unit === metric.unit);
    if (!hasOneUnit) {
      if (!mayBeAbsent) found.metricsWithOtherUnit.push(name);
      continue;
    }

    const reading = readMetric(workloads, name, metric, role, paired);
    if (reading) found.readings.push(reading);
    else if (!mayBeAbsent) found.oneSidedMetrics.push(name);
  }
  return found;
}

/** Gives undefined unless both sides have the metric in a complete repeat. */
function readMetric(
  workloads: Sides<Workload>,
  name: string,
  { unit, better }: Metric,
  role: MetricRole | undefined,
  paired: boolean,
): Reading | undefined {
  const values = paired
    ? pairedValues(workloads, name)
    : mapSides(workloads, (workload) => independentValues(casesOf(workload), name));
  if (values.base.length === 0 || values.next.length === 0) return undefined;

  const { base, new: next, change } = changeOf(values);
  const row = withoutUndefined<MetricComparison>({
    name,
    unit,
    better,
    primary: role !== undefined,
    alarmOnly: role?.alarmOnly ? true : undefined,
    base,
    new: next,
    repeats: { base: values.base.length, new: values.next.length },
    runs: { base: values.base, new: values.next },
    change,
  });

  const usesLogs = arePositive(values.base) && arePositive(values.next);
  const scale = usesLogs ? LOG_SCALE : linearScale(base, values);
  const isExact = isSameMeasurement(workloads, values) || isDeclaredExact(workloads, name, values);
  if (isExact) return { row, role, scale, isExact };
  const scaled = usesLogs ? mapSides(values, (side) => side.map(Math.log)) : values;
  return { row, role, scale, isExact, evidence: weigh(scaled, paired) };
}

/** One value a side for each pair of runs in which both sides have the metric. */
function pairedValues({ base, next }: Sides<Workload>, name: string): Sides<number[]> {
  const values: Sides<number[]> = { base: [], next: [] };
  for (const [pair, baseRun] of base.runs.entries()) {
    const baseValue = runValue(baseRun?.case, name);
    const newValue = runValue(next.runs[pair]?.case, name);
    if (baseValue === undefined || newValue === undefined) continue;
    values.base.push(baseValue);
    values.next.push(newValue);
  }
  return values;
}

function linearScale(baseMean: number, values: Sides<number[]>): EvidenceScale | undefined {
  if (baseMean === 0) return undefined;
  // A quantity that is never negative cannot fall by more than all of it.
  const isNeverNegative = [...values.base, ...values.next].every((value) => value >= 0);
  const minChange = isNeverNegative ? -1 : -Infinity;
  return {
    toChange: (difference) => Math.max(minChange, difference / Math.abs(baseMean)),
    fromChange: (change) => change * Math.abs(baseMean),
  };
}

function weigh({ base, next }: Sides<number[]>, paired: boolean): Evidence | undefined {
  if (paired) return anytimeMean(next.map((value, pair) => value - base[pair]));
  return base.length + next.length >= MIN_UNPAIRED_VALUES ? differenceOfMeans(base, next) : undefined;
}

/** Whether a file is being compared with itself: both sides have the same values, from the same moments. */
function isSameMeasurement(workloads: Sides<Workload>, values: Sides<number[]>): boolean {
  if (values.base.join() !== values.next.join()) return false;
  const starts = mapSides(workloads, (workload) =>
    casesOf(workload).map(({ repeats }) => repeats.map(({ startedAt }) => startedAt)),
  );
  return canonical(starts.base) === canonical(starts.next);
}

/** Whether every run marks the metric as `exact`, and each side's values bear that out. */
function isDeclaredExact(workloads: Sides<Workload>, name: string, { base, next }: Sides<number[]>): boolean {
  const isMarked = casesOfBoth(workloads).every((each) => metricOf(each, name)?.exact);
  return isMarked && new Set(base).size === 1 && new Set(next).size === 1;
}
