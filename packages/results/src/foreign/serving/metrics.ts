// The metrics of a file that another serving benchmark wrote. docs/baselines.md says which key becomes which.
import { totalMetric, typicalMetric } from "../../definitions.js";
import type { MetricDefinition } from "../../document.js";
import { latencyMetrics, maxMetric, servingMetrics } from "../../serving-metrics.js";

/** No metric of llmkit's is defined as these are, so they compare only between imported files. */
const foreignMetrics = {
  planned_input_tokens: totalMetric("tokens"),
  planned_input_tokens_per_s: { ...typicalMetric("tokens/s"), better: "higher" },
  retokenized_tokens_per_s: { ...typicalMetric("tokens/s"), better: "higher" },
  ...latencyMetrics("chunk_gap"),
  ...latencyMetrics("retokenized_tpot"),
  peak_chunks_per_s: maxMetric("chunks/s"),
  requests_in_busiest_second: maxMetric("requests"),
  reported_goodput_per_s: { ...typicalMetric("requests/s"), better: "higher" },
} satisfies Record<string, MetricDefinition>;

export type ImportedMetricName = keyof typeof servingMetrics | keyof typeof foreignMetrics;

/** What one run in a file tells. A metric that it does not tell is left out. */
export type ImportedValues = { [Name in ImportedMetricName]?: number };

export const importedServingMetrics: Record<string, MetricDefinition> = Object.fromEntries(
  Object.entries({ ...servingMetrics, ...foreignMetrics }).map(([name, definition]) => [
    name,
    withoutSamples(definition),
  ]),
);

/** An imported figure comes ready-made, without the distribution or the series that llmkit works its own out from. */
function withoutSamples(definition: MetricDefinition): MetricDefinition {
  const { unit, overRepeats, better, primary } = definition;
  const imported: MetricDefinition = { unit, overRepeats, overRanks: overRanksWithoutSamples(definition) };
  if (better) imported.better = better;
  if (primary) imported.primary = primary;
  return imported;
}

function overRanksWithoutSamples(definition: MetricDefinition): MetricDefinition["overRanks"] {
  const { overRepeats, overRanks, series } = definition;
  if (overRepeats === "max" || overRanks === "span") return "max";
  // A rate without a series of work is an average over time, such as the mean concurrency, which ranks add up.
  if (overRanks === "sum" || (overRanks === "rate" && series === undefined)) return "sum";
  return "median";
}
