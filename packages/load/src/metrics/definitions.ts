// Each metric's unit and how it combines. docs/serving-metrics.md gives the formulas.
import { type MetricDefinition, rateMetric, timeMetric, totalMetric, typicalMetric } from "@llmkit/results";

export const latencies = ["ttft", "tpot", "itl", "e2e"] as const;
export type Latency = (typeof latencies)[number];

const highest = (unit: string): MetricDefinition => ({ unit, overRepeats: "max", overRanks: "max" });
const summed = (unit: string): MetricDefinition => ({ unit, overRepeats: "median", overRanks: "sum" });

export const servingMetrics: Record<string, MetricDefinition> = {
  completed: totalMetric("requests"),
  failed_requests: { ...totalMetric("requests"), better: "lower", primary: true },
  unsent_requests: totalMetric("requests"),
  unfinished_requests: totalMetric("requests"),
  input_tokens: totalMetric("tokens"),
  output_tokens: totalMetric("tokens"),
  output_tokens_retokenized: totalMetric("tokens"),
  cached_tokens: totalMetric("tokens"),
  cached_share: typicalMetric("share"),
  duration_s: { unit: "s", overRepeats: "sum", overRanks: "max" },
  requests_per_s: rateMetric("requests/s", "requests"),
  input_tokens_per_s: rateMetric("tokens/s", "input_tokens"),
  output_tokens_per_s: { ...rateMetric("tokens/s", "output_tokens"), primary: true },
  peak_output_tokens_per_s: highest("tokens/s"),
  goodput_per_s: rateMetric("requests/s", "good_requests"),
  // The mean, so that no median hides a repeat that failed.
  goodput_share: { ...typicalMetric("share"), better: "higher", overRepeats: "mean" },
  ...Object.fromEntries(
    latencies.flatMap((name) => [
      [`${name}_mean_ms`, timeMetric(name)],
      ...[50, 90, 95, 99].map((p) => {
        const primary = p === 50 && (name === "ttft" || name === "tpot");
        return [`${name}_p${p}_ms`, { ...timeMetric(name, p), ...(primary && { primary }) }];
      }),
      [`${name}_max_ms`, { ...timeMetric(name, 100), overRepeats: "max" }],
      [`${name}_std_ms`, typicalMetric("ms")],
    ]),
  ),
  peak_concurrency: highest("requests"),
  mean_concurrency: summed("requests"),
  achieved_request_rate: summed("requests/s"),
  send_delay_mean_ms: timeMetric("send_delay"),
  send_delay_max_ms: { ...timeMetric("send_delay", 100), overRepeats: "max" },
  connect_max_ms: highest("ms"),
  late_sends: totalMetric("requests"),
  event_loop_lag_p50_ms: typicalMetric("ms"),
  event_loop_lag_p99_ms: typicalMetric("ms"),
  client_utilization: highest("share"),
};

export const searchMetrics: Record<string, MetricDefinition> = {
  max_request_rate: { ...summed("requests/s"), better: "higher", primary: true },
  lowest_failing_rate: summed("requests/s"),
  trials: totalMetric("trials"),
};
