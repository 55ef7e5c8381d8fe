// bench-serving's metrics, for figures that come ready-made. docs/baselines.md says which key becomes which.
import { totalMetric, typicalMetric } from "../../definitions.js";
import type { MetricDefinition } from "../../document.js";

export const statistics = ["mean", "p50", "p90", "p95", "p99", "max", "std"] as const;
export type Statistic = (typeof statistics)[number];

const rate = (unit: string): MetricDefinition => ({ ...typicalMetric(unit), better: "higher" });
const highest = (unit: string): MetricDefinition => ({ unit, overRepeats: "max", overRanks: "max" });

function time(name: string, statistic: Statistic): MetricDefinition {
  if (statistic === "std") return typicalMetric("ms");
  const primary = statistic === "p50" && (name === "ttft" || name === "tpot");
  return {
    ...(statistic === "max" ? highest : typicalMetric)("ms"),
    better: "lower",
    ...(primary && { primary }),
  };
}

const times = (...names: string[]): Record<string, MetricDefinition> =>
  Object.fromEntries(
    names.flatMap((name) => statistics.map((each) => [`${name}_${each}_ms`, time(name, each)])),
  );

export const servingMetrics: Record<string, MetricDefinition> = {
  completed: totalMetric("requests"),
  failed_requests: { ...totalMetric("requests"), better: "lower", primary: true },
  input_tokens: totalMetric("tokens"),
  output_tokens: totalMetric("tokens"),
  output_tokens_retokenized: totalMetric("tokens"),
  cached_tokens: totalMetric("tokens"),
  duration_s: { unit: "s", overRepeats: "sum", overRanks: "max" },
  requests_per_s: rate("requests/s"),
  input_tokens_per_s: rate("tokens/s"),
  output_tokens_per_s: { ...rate("tokens/s"), primary: true },
  peak_output_tokens_per_s: highest("tokens/s"),
  ...times("ttft", "tpot", "itl", "e2e"),
  peak_concurrency: highest("requests"),
  mean_concurrency: { unit: "requests", overRepeats: "median", overRanks: "sum" },

  // Not defined as any of llmkit's are, so they compare only between imported files.
  planned_input_tokens: totalMetric("tokens"),
  planned_input_tokens_per_s: rate("tokens/s"),
  retokenized_tokens_per_s: rate("tokens/s"),
  ...times("chunk_gap", "retokenized_tpot"),
  peak_chunks_per_s: highest("chunks/s"),
  requests_in_busiest_second: highest("requests"),
  reported_goodput_per_s: rate("requests/s"),
};
