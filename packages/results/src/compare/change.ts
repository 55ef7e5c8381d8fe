// How far a metric moved between two sides. Each side's figure is the geometric mean of its values, or the plain
// mean if some value is 0 or less.
import { sum } from "@llmkit/core";
import type { Case } from "../document.js";
import { completeRunsOf } from "../metric-values.js";
import type { MetricComparison } from "./types.js";
import type { Sides } from "./workloads.js";

export type MetricChange = Pick<MetricComparison, "base" | "new" | "change">;

/** A metric's figures as a comparison gives them. Undefined unless both sides have it in a complete repeat. */
export function changeBetween(
  base: readonly Case[],
  next: readonly Case[],
  name: string,
): MetricChange | undefined {
  const values = { base: independentValues(base, name), next: independentValues(next, name) };
  return values.base.length > 0 && values.next.length > 0 ? changeOf(values) : undefined;
}

/** The figure that stands for one run in a comparison. Undefined if no complete repeat has the metric. */
export function runValue(run: Case | undefined, name: string): number | undefined {
  const values = completeRunsOf(run, name);
  return values.length > 0 ? averageOf(values) : undefined;
}

/**
 * The values that count as evidence. Of one run, these are its repeats. Of several runs, each gives one value,
 * because the repeats of a run share its luck.
 */
export function independentValues(runs: readonly Case[], name: string): number[] {
  const valuesByRun = runs.map((run) => completeRunsOf(run, name)).filter((values) => values.length > 0);
  return valuesByRun.length === 1 ? valuesByRun[0] : valuesByRun.map((values) => averageOf(values));
}

export function changeOf(values: Sides<readonly number[]>): MetricChange {
  const isGeometric = arePositive(values.base) && arePositive(values.next);
  const base = averageOf(values.base, isGeometric);
  const next = averageOf(values.next, isGeometric);
  const change = base === next ? 0 : (next - base) / Math.abs(base);
  return Number.isFinite(change) ? { base, new: next, change } : { base, new: next };
}

export function arePositive(values: readonly number[]): boolean {
  return values.every((value) => value > 0);
}

function averageOf(values: readonly number[], isGeometric = arePositive(values)): number {
  // The average of equal values must be exactly that value, and the logarithms would round it.
  if (values.every((value) => value === values[0])) return values[0];
  const terms = isGeometric ? values.map(Math.log) : values;
  const mean = sum(terms.map((term) => term / terms.length));
  return isGeometric ? Math.exp(mean) : mean;
}
