// The usual kinds of metric. Spread one and add `better` or `primary` as needed.
import { withoutUndefined } from "@llmkit/core";
import type { MetricDefinition } from "./document.js";

/** A count, which adds up over repeats and ranks. */
export function totalMetric(unit: string): MetricDefinition {
  return { unit, overRepeats: "sum", overRanks: "sum" };
}

/** A figure that neither adds up nor has a distribution. */
export function typicalMetric(unit: string): MetricDefinition {
  return { unit, overRepeats: "median", overRanks: "median" };
}

/** One amount divided by another. Each rank gives its divisor in `forMerge.weights`, so that ranks can be weighted. */
export function ratioMetric(unit: string): MetricDefinition {
  return { unit, overRepeats: "median", overRanks: "mean" };
}

/** The rate of the `perSecond` series named `series`. */
export function rateMetric(unit: string, series: string): MetricDefinition {
  return { unit, better: "higher", overRepeats: "median", overRanks: "rate", series };
}

/** The mean, or a percentile, of the distribution named `${name}_ms`. */
export function timeMetric(name: string, percentile?: number): MetricDefinition {
  return withoutUndefined<MetricDefinition>({
    unit: "ms",
    better: "lower",
    overRepeats: "median",
    overRanks: "histogram",
    distribution: `${name}_ms`,
    percentile,
  });
}
