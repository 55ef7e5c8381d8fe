// Reads a metric's values out of a case. `runs` skips the repeats that have no value, so `runRepeats` may be needed
// to tell which repeat a value is from.
import type { Case, Metric } from "./document.js";

/** The name may come from a user, so one such as `constructor` must find nothing. */
export function metricOf(measured: Case | undefined, name: string): Metric | undefined {
  return measured && Object.hasOwn(measured.metrics, name) ? measured.metrics[name] : undefined;
}

export function valueInRepeat({ runs, runRepeats }: Metric, repeat: number): number | undefined {
  return runs[runRepeats ? runRepeats.indexOf(repeat) : repeat];
}

/** The repeat that `runs[index]` is from. */
export function repeatOfRun({ runRepeats }: Metric, index: number): number {
  return runRepeats?.[index] ?? index;
}

/** The metric's values in the repeats that ran to their end. */
export function completeRunsOf(measured: Case | undefined, name: string): number[] {
  const metric = metricOf(measured, name);
  if (!measured || !metric) return [];
  return metric.runs.filter((_, index) => measured.repeats[repeatOfRun(metric, index)]?.complete !== false);
}
