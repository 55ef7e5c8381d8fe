// Declares each metric of an LLM server's benchmark: its name, unit and direction, and how it combines over repeats
// and ranks. bench-serving, the importers of other programs' files and the report all take the names from here.
// docs/serving-metrics.md gives the formulas.
import { rateMetric, ratioMetric, timeMetric, totalMetric, typicalMetric } from "./definitions.js";
import type { MetricDefinition } from "./document.js";

/** Time to first token, time per output token, inter-token latency and end-to-end latency. */
export const servingLatencies = ["ttft", "tpot", "itl", "e2e"] as const;
export type ServingLatency = (typeof servingLatencies)[number];

export const latencyStatistics = ["mean", "p50", "p90", "p95", "p99", "max", "std"] as const;
export type LatencyStatistic = (typeof latencyStatistics)[number];

/** Such as `ttft_p99_ms`. */
export type LatencyMetricName<Latency extends string> = `${Latency}_${LatencyStatistic}_ms`;

/** One metric for each statistic of a latency. With `isPrimary`, its median is a primary metric. */
export function latencyMetrics<Latency extends string>(
  latency: Latency,
  { isPrimary = false } = {},
): Record<LatencyMetricName<Latency>, MetricDefinition> {
  const median = timeMetric(latency, 50);
  const byStatistic: Record<LatencyStatistic, MetricDefinition> = {
    mean: timeMetric(latency),
    p50: isPrimary ? { ...median, primary: true } : median,
    p90: timeMetric(latency, 90),
    p95: timeMetric(latency, 95),
    p99: timeMetric(latency, 99),
    max: { ...timeMetric(latency, 100), overRepeats: "max" },
    std: { ...typicalMetric("ms"), overRanks: "spread", of: `${latency}_ms` },
  };
  const entries = latencyStatistics.map((statistic) => [
    `${latency}_${statistic}_ms`,
    byStatistic[statistic],
  ]);
  return Object.fromEntries(entries);
}

/** The highest value of any repeat or rank. */
export function maxMetric(unit: string): MetricDefinition {
  return { unit, overRepeats: "max", overRanks: "max" };
}

/** Every rank of a client reads the same server, so its counts do not add up over the ranks. */
function serverCount(unit: string): MetricDefinition {
  return { unit, overRepeats: "sum", overRanks: "max" };
}

/**
 * What the server says of a load. These explain the other metrics and judge nothing, so none has a direction.
 * docs/server-account.md says which engine gives which.
 */
export const serverAccountMetrics = {
  server_requests: serverCount("requests"),
  server_input_tokens: serverCount("tokens"),
  server_prefill_tokens: serverCount("tokens"),
  server_output_tokens: serverCount("tokens"),
  server_cached_share: typicalMetric("share"),
  server_ttft_mean_ms: typicalMetric("ms"),
  server_queue_mean_ms: typicalMetric("ms"),
  server_running_mean: typicalMetric("requests"),
  server_running_peak: maxMetric("requests"),
  server_waiting_peak: maxMetric("requests"),
  server_kv_usage_peak: maxMetric("share"),
  server_preemptions: serverCount("requests"),
  server_accept_length: typicalMetric("tokens"),
  server_accept_share: typicalMetric("share"),
  joules_per_million_tokens: typicalMetric("J"),
  busy_gpus: maxMetric("GPUs"),
} satisfies Record<string, MetricDefinition>;

/** The metrics of one load. A result lists them in this order. */
export const servingMetrics = {
  completed: totalMetric("requests"),
  failed_requests: { ...totalMetric("requests"), better: "lower", primary: true },
  unsent_requests: { ...totalMetric("requests"), sparse: true },
  unfinished_requests: { ...totalMetric("requests"), sparse: true },
  buffered_requests: { ...totalMetric("requests"), sparse: true },
  input_tokens: totalMetric("tokens"),
  output_tokens: totalMetric("tokens"),
  output_tokens_retokenized: totalMetric("tokens"),
  cached_tokens: { ...totalMetric("tokens"), sparse: true },
  cached_share: { ...ratioMetric("share"), sparse: true },
  duration_s: { unit: "s", overRepeats: "sum", overRanks: "span", of: "requests" },

  requests_per_s: rateMetric("requests/s", "requests"),
  input_tokens_per_s: rateMetric("tokens/s", "input_tokens"),
  output_tokens_per_s: { ...rateMetric("tokens/s", "output_tokens"), primary: true },
  peak_output_tokens_per_s: { ...maxMetric("tokens/s"), overRanks: "peak", of: "output_tokens" },
  goodput_per_s: rateMetric("requests/s", "good_requests"),
  // Repeats combine by their mean, so that no median hides a repeat that failed.
  goodput_share: { ...ratioMetric("share"), better: "higher", overRepeats: "mean" },

  ...latencyMetrics("ttft", { isPrimary: true }),
  ...latencyMetrics("tpot", { isPrimary: true }),
  ...latencyMetrics("itl"),
  ...latencyMetrics("e2e"),

  // Under a schedule, ranks peak at different moments, so their peaks do not combine.
  peak_concurrency: { ...maxMetric("requests"), overRanks: "none" },
  mean_concurrency: { unit: "requests", overRepeats: "median", overRanks: "rate" },
  achieved_request_rate: { unit: "requests/s", overRepeats: "median", overRanks: "rate" },
  send_delay_mean_ms: timeMetric("send_delay"),
  send_delay_max_ms: { ...timeMetric("send_delay", 100), overRepeats: "max" },
  connect_max_ms: { ...maxMetric("ms"), sparse: true },

  late_sends: totalMetric("requests"),
  event_loop_lag_p50_ms: { ...typicalMetric("ms"), overRanks: "max" },
  event_loop_lag_p99_ms: { ...typicalMetric("ms"), overRanks: "max" },
  client_utilization: maxMetric("share"),

  ...serverAccountMetrics,
} satisfies Record<string, MetricDefinition>;

export type ServingMetricName = keyof typeof servingMetrics;

/** What one repeat measured. A metric that cannot be known is left out. */
export type ServingValues = { [Name in ServingMetricName]?: number };

/** The metrics of the case that holds the answer of a search for the highest request rate. */
export const rateSearchMetrics = {
  max_request_rate: {
    unit: "requests/s",
    overRepeats: "median",
    overRanks: "sum",
    better: "higher",
    primary: true,
  },
  lowest_failing_rate: { unit: "requests/s", overRepeats: "median", overRanks: "sum" },
  trials: totalMetric("trials"),
} satisfies Record<string, MetricDefinition>;

export type RateSearchMetricName = keyof typeof rateSearchMetrics;
