// What several sections ask of a case: its main metrics, whether it failed, and its range over the repeats.
import { type Case, countsFailures, type Metric } from "@llmkit/results";
import { extent, sum } from "d3-array";
import { formatFigure, joinPresent } from "./format.js";
import { unique } from "./lists.js";
import type { RichCell } from "./outline-types.js";

/** A case that marks no metric as primary is judged by this many of its first metrics that have a direction. */
const MAX_UNMARKED_MAIN_METRICS = 3;

export interface NamedMetric {
  name: string;
  metric: Metric;
}

export function metricsOf({ metrics }: Case): NamedMetric[] {
  return Object.entries(metrics).map(([name, metric]) => ({ name, metric }));
}

/** The figures to judge a case by, apart from its counts of failures. */
export function mainMetrics(each: Case): NamedMetric[] {
  const candidates = metricsOf(each).filter(({ metric }) => !countsFailures(metric));
  const primary = candidates.filter(({ metric }) => metric.primary);
  if (primary.length > 0) return primary;
  return candidates.filter(({ metric }) => metric.better).slice(0, MAX_UNMARKED_MAIN_METRICS);
}

export function mainMetricNames(each: Case): string[] {
  return mainMetrics(each).map(({ name }) => name);
}

/** The counts of failures overlap, since a wrong answer is also a failed request, so this takes the largest. */
export function failureCount({ metrics, failures = [] }: Case): number {
  const byCause = sum(failures, ({ count }) => count);
  const counts = Object.values(metrics).filter(countsFailures);
  return counts.reduce((max, { value }) => Math.max(max, value), byCause);
}

/** Says why a case's figures cannot be taken as they stand, such as "3 failed, incomplete". */
export function flawOf(each: Case): string | undefined {
  const failed = failureCount(each);
  return (
    joinPresent([failed > 0 && `${formatFigure(failed)} failed`, !each.complete && "incomplete"], ", ") ||
    undefined
  );
}

export function statusCell(each: Case): RichCell {
  const flaw = flawOf(each);
  return flaw ? { text: flaw, tone: "bad" } : { text: "complete" };
}

export function sourcesOf(cases: readonly Pick<Case, "source">[]): string[] {
  return unique(cases.map(({ source }) => source));
}

/** The lowest and the highest repeat, where they differ. A sum has none, since it does not lie among its repeats. */
export function rangeOf({ runs, overRepeats }: Metric): [number, number] | undefined {
  const [low = 0, high = 0] = extent(runs);
  return low < high && overRepeats !== "sum" ? [low, high] : undefined;
}

export function rangeText(metric: Metric): string | undefined {
  return rangeOf(metric)?.map(formatFigure).join(" to ");
}

export function isRate({ metric }: NamedMetric): boolean {
  return metric.better === "higher" && metric.unit.includes("/s");
}
