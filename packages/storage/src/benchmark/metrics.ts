// Each metric's unit, and how it combines over repeats and ranks. measurement.ts computes the values, and
// docs/bench-storage.md defines them.
import { type MetricDefinition, rateMetric, ratioMetric, timeMetric, totalMetric } from "@llmkit/results";
import type { Direction } from "../engines/engine.js";

export const directions: readonly Direction[] = ["write", "read"];
/** The statistics of the rounds' rates that SGLang's benchmark prints. */
export const roundStatistics = ["mean", "min", "p25", "p50", "p75", "max"] as const;
const LATENCY_PERCENTILES = [50, 90, 99];

const cpuCost: MetricDefinition = { ...ratioMetric("s/GiB"), better: "lower" };
const slowestRankTime: MetricDefinition = {
  unit: "ms",
  overRepeats: "median",
  overRanks: "max",
  better: "lower",
};
const meanDepth: MetricDefinition = { unit: "requests", overRepeats: "median", overRanks: "sum" };
/** Ranks do not keep step from round to round, so their rounds cannot be merged. */
const roundRate: MetricDefinition = {
  unit: "GiB/s",
  overRepeats: "median",
  overRanks: "none",
  better: "higher",
};

export const storageMetrics: Record<string, MetricDefinition> = {
  ...metricsOfDirection("write"),
  ...metricsOfDirection("read"),
  flush_ms: slowestRankTime,
  achieved_depth: meanDepth,
  cpu_s_per_gib: cpuCost,
  restored_tokens_per_s: { ...rateMetric("tokens/s", "restored_tokens"), primary: true },
  estimated_prompt_load_ms: slowestRankTime,
  completed: totalMetric("pages"),
  failed_pages: { ...totalMetric("pages"), better: "lower" },
  corrupt_pages: { ...totalMetric("pages"), better: "lower", primary: true },
  test_pages: totalMetric("pages"),
  verified_pages: totalMetric("pages"),
  verified_percent: ratioMetric("%"),
};

function metricsOfDirection(direction: Direction): Record<string, MetricDefinition> {
  const metrics: Record<string, MetricDefinition> = {
    [`${direction}_gib_per_s`]: { ...rateMetric("GiB/s", `${direction}_gib`), primary: true },
    [`${direction}_iops`]: rateMetric("pages/s", `${direction}_pages`),
    [`${direction}_latency_mean_ms`]: timeMetric(`${direction}_latency`),
  };
  for (const percentile of LATENCY_PERCENTILES) {
    metrics[`${direction}_latency_p${percentile}_ms`] = timeMetric(`${direction}_latency`, percentile);
  }
  for (const statistic of roundStatistics) metrics[`${direction}_round_${statistic}_gib_per_s`] = roundRate;
  metrics[`${direction}_rounds`] = totalMetric("rounds");
  metrics[`${direction}_bytes`] = totalMetric("bytes");
  metrics[`${direction}_achieved_depth`] = meanDepth;
  metrics[`${direction}_cpu_s_per_gib`] = cpuCost;
  return metrics;
}
