// Turns the measurements of a case's repeats into the case. Each metric takes one value from each repeat, and
// combines those values as its `overRepeats` says.
import { minOf, sum, withoutUndefined } from "@llmkit/core";
import { percentile, type SerializedHistogram } from "@llmkit/stats";
import type { Distribution } from "./distribution.js";
import type { Case, Metric, MetricDefinition, Repeat, Sample, Warning } from "./document.js";

/** What one repeat measured. */
export interface Measurement {
  startedAt: Date;
  durationS: number;
  /** False when the repeat was cut short. */
  complete: boolean;
  /** By metric name, for each metric that does not come from a distribution. */
  values: Record<string, number | undefined>;
  distributions?: Record<string, Distribution>;
  perSecond?: Record<string, number[]>;
  spans?: Repeat["spans"];
  samples?: Sample[];
  forMerge?: Repeat["forMerge"];
}

export interface BuildCaseOptions extends Pick<Case, "name" | "source" | "params" | "settings"> {
  metrics: Record<string, MetricDefinition>;
  measurements: readonly Measurement[];
  /** The case is incomplete with fewer measurements than this. Default: as many as there are. */
  plannedRepeats?: number;
}

// 100 / (100 - 99.9) is a little over 1,000 in floating point, and must not be rounded up to 1,001.
const ROUNDING_SLACK = 1e-6;

/** Combines repeats as each metric says, and warns of percentiles that rest on too few samples. */
export function buildCase(options: BuildCaseOptions): { case: Case; warnings: Warning[] } {
  const { name, source, params, settings, measurements, plannedRepeats = measurements.length } = options;

  const metrics: Record<string, Metric> = {};
  const metricsByShortage = new Map<string, string[]>();
  for (const [metricName, definition] of Object.entries(options.metrics)) {
    const counted = countedMeasurements(definition, measurements);
    const valueByRepeat = measurements.map((measurement) =>
      counted.includes(measurement) ? valueIn(measurement, metricName, definition) : undefined,
    );
    const metric = buildMetric(definition, valueByRepeat);
    if (!metric) continue;
    metrics[metricName] = metric;

    const shortage = describeSampleShortage(definition, counted);
    if (shortage) metricsByShortage.set(shortage, [...(metricsByShortage.get(shortage) ?? []), metricName]);
  }

  const hasEveryRepeat = measurements.length > 0 && measurements.length >= plannedRepeats;
  const complete = hasEveryRepeat && measurements.every((measurement) => measurement.complete);
  return {
    case: { name, source, complete, params, settings, metrics, repeats: measurements.map(toRepeat) },
    warnings: fewSamplesWarnings(name, metricsByShortage),
  };
}

/**
 * A repeat that was cut short counts in sums and maxima, so that no failure is lost. It counts in a median or a mean
 * only if no repeat is complete.
 */
function countedMeasurements(
  { overRepeats }: MetricDefinition,
  measurements: readonly Measurement[],
): readonly Measurement[] {
  if (overRepeats !== "median" && overRepeats !== "mean") return measurements;
  const complete = measurements.filter((measurement) => measurement.complete);
  return complete.length > 0 ? complete : measurements;
}

function valueIn(
  measurement: Measurement,
  metricName: string,
  definition: MetricDefinition,
): number | undefined {
  if (definition.distribution === undefined) return measurement.values[metricName];
  const distribution = measurement.distributions?.[definition.distribution];
  if (definition.percentile === undefined) return distribution?.mean;
  return distribution?.percentile(definition.percentile);
}

/** Gives undefined if no repeat has a value. */
function buildMetric(
  definition: MetricDefinition,
  valueByRepeat: readonly (number | undefined)[],
): Metric | undefined {
  const runs: number[] = [];
  const runRepeats: number[] = [];
  for (const [repeat, value] of valueByRepeat.entries()) {
    if (value === undefined || !Number.isFinite(value)) continue;
    runs.push(value);
    runRepeats.push(repeat);
  }
  if (runs.length === 0) return undefined;

  const metric: Metric = { value: combineRuns[definition.overRepeats](runs), ...definition, runs };
  if (runs.length < valueByRepeat.length) metric.runRepeats = runRepeats;
  return metric;
}

const combineRuns: Record<MetricDefinition["overRepeats"], (runs: number[]) => number> = {
  median: (runs) => percentile(runs, 50),
  mean: (runs) => sum(runs) / runs.length,
  sum: (runs) => sum(runs),
  max: (runs) => percentile(runs, 100),
};

/** A percentile needs at least one sample beyond it in every repeat: 10 samples for p90, and 100 for p99. */
function describeSampleShortage(
  definition: MetricDefinition,
  measurements: readonly Measurement[],
): string | undefined {
  const { distribution, percentile: p } = definition;
  if (distribution === undefined || p === undefined || p === 0 || p === 100) return undefined;
  const percentBeyond = Math.min(p, 100 - p);
  const needed = Math.ceil(100 / percentBeyond - ROUNDING_SLACK);
  const counts = measurements.map((measurement) => measurement.distributions?.[distribution]?.count ?? 0);
  // A repeat without samples gives the metric no value, so it cannot give it a poor one.
  const fewest = minOf(counts.filter((count) => count > 0));
  return fewest < needed ? `${fewest} of the ${needed} needed` : undefined;
}

function fewSamplesWarnings(caseName: string, metricsByShortage: Map<string, string[]>): Warning[] {
  if (metricsByShortage.size === 0) return [];
  const shortages = [...metricsByShortage].map(([shortage, names]) => `${names.join(", ")} (${shortage})`);
  const message = `too few samples for ${shortages.join("; ")}`;
  return [{ code: "few-samples", severity: "note", message, case: caseName }];
}

function toRepeat(measurement: Measurement): Repeat {
  const distributions: Record<string, SerializedHistogram> = {};
  for (const [name, distribution] of Object.entries(measurement.distributions ?? {})) {
    if (distribution.count > 0) distributions[name] = distribution.toJSON();
  }
  return withoutUndefined({
    startedAt: measurement.startedAt.toISOString(),
    durationS: measurement.durationS,
    complete: measurement.complete,
    perSecond: measurement.perSecond ?? {},
    spans: measurement.spans,
    distributions,
    samples: measurement.samples?.length ? measurement.samples : undefined,
    forMerge: measurement.forMerge,
  });
}
