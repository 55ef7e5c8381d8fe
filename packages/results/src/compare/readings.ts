import { canonical } from "@llmkit/core";
import { anytimeMean, differenceOfMeans, type Evidence } from "@llmkit/stats";
import type { Case, Metric } from "../document.js";
import type { Role } from "./deciding.js";
import { casesOf, centreOf, metricOf, type Workload, wholeRuns } from "./sides.js";
import type { MetricComparison } from "./types.js";

/** A metric on both sides, before its verdict. */
export interface Reading {
  row: MetricComparison;
  /** Absent where the metric does not decide. */
  role?: Role;
  /** Of the log ratio, or of the difference where a value is 0 or less. Absent with too few repeats. */
  evidence?: Evidence;
  /** From the evidence's scale to a relative change, and back. Absent where the base is 0. */
  scale?: { toChange(value: number): number; fromChange(change: number): number };
  /** True where the change has no noise. */
  exact: boolean;
}

const logScale = { toChange: Math.expm1, fromChange: Math.log1p };

/** Undefined unless both sides have the metric in a whole repeat. */
export function readMetric(
  sides: readonly [Workload, Workload],
  name: string,
  { unit, better }: Metric,
  { role, paired }: { role: Role | undefined; paired: boolean },
): Reading | undefined {
  const [before, after] = paired ? pairedUnits(sides, name) : sides.map((side) => unitsOf(side.cases, name));
  if (before.length === 0 || after.length === 0) return undefined;
  const values = [...before, ...after];
  const positive = values.every((value) => value > 0);
  const { base, new: next, change } = changeOf(before, after);
  // A quantity that is never negative cannot fall by more than all of it.
  const floor = values.every((value) => value >= 0) ? -1 : -Infinity;
  const linear = {
    toChange: (value: number) => Math.max(floor, value / Math.abs(base)),
    fromChange: (relative: number) => relative * Math.abs(base),
  };
  const scale = positive ? logScale : base === 0 ? undefined : linear;
  const exact = isOneMeasurement(sides, before, after) || hasNoNoise(sides, name, [before, after]);
  const [x, y] = [before, after].map((values) => (positive ? values.map(Math.log) : values));
  const weigh = (): Evidence | undefined => {
    if (paired) return anytimeMean(y.map((value, at) => value - x[at]));
    return x.length + y.length > 2 ? differenceOfMeans(x, y) : undefined;
  };
  const row: MetricComparison = {
    name,
    unit,
    ...(better && { better }),
    primary: role !== undefined,
    ...(role?.alarmOnly && { alarmOnly: true }),
    base,
    new: next,
    repeats: { base: before.length, new: after.length },
    runs: { base: before, new: after },
    ...(change !== undefined && { change }),
  };
  return { row, role, scale, exact, evidence: exact ? undefined : weigh() };
}

export type MetricChange = Pick<MetricComparison, "base" | "new" | "change">;

/** A metric's figures as a comparison gives them. Undefined unless both sides have it in a whole repeat. */
export function changeBetween(
  base: readonly Case[],
  next: readonly Case[],
  name: string,
): MetricChange | undefined {
  const before = unitsOf(base, name);
  const after = unitsOf(next, name);
  return before.length > 0 && after.length > 0 ? changeOf(before, after) : undefined;
}

/** The figure that stands for one run in a comparison. Undefined if no whole repeat has the metric. */
export function runValue(run: Case, name: string): number | undefined {
  const values = wholeRuns(run, name);
  return values.length > 0 ? centreOf(values) : undefined;
}

function changeOf(before: readonly number[], after: readonly number[]): MetricChange {
  const positive = [...before, ...after].every((value) => value > 0);
  const base = centreOf(before, positive);
  const next = centreOf(after, positive);
  const change = base === next ? 0 : (next - base) / Math.abs(base);
  return { base, new: next, ...(Number.isFinite(change) && { change }) };
}

/** The repeats of one run share its luck, so among several runs each counts once. */
function unitsOf(cases: readonly (Case | undefined)[], name: string): number[] {
  const runs = cases.map((each) => wholeRuns(each, name)).filter((values) => values.length > 0);
  return runs.length === 1 ? runs[0] : runs.map((values) => centreOf(values));
}

function pairedUnits([base, next]: readonly [Workload, Workload], name: string): number[][] {
  const pairs = base.cases
    .map((each, at) => [wholeRuns(each, name), wholeRuns(next.cases[at], name)])
    .filter((pair) => pair.every((values) => values.length > 0));
  return [0, 1].map((side) => pairs.map((pair) => centreOf(pair[side])));
}

function isOneMeasurement(sides: readonly Workload[], before: number[], after: number[]): boolean {
  const [base, next] = sides.map((side) =>
    casesOf(side).map(({ repeats }) => repeats.map(({ startedAt }) => startedAt)),
  );
  return before.join() === after.join() && canonical(base) === canonical(next);
}

function hasNoNoise(sides: readonly Workload[], name: string, units: number[][]): boolean {
  return (
    sides.flatMap(casesOf).every((each) => metricOf(each, name)?.exact) &&
    units.every((values) => new Set(values).size === 1)
  );
}
