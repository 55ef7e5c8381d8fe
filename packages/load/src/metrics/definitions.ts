// Each metric's unit and how it combines. docs/serving-metrics.md gives the formulas.
import {
  type MetricDefinition,
  rateMetric,
  ratioMetric,
  timeMetric,
  totalMetric,
  typicalMetric,
} from "@llmkit/results";

export const latencies = ["ttft", "tpot", "itl", "e2e"] as const;
export type Latency = (typeof latencies)[number];

const highest = (unit: string): MetricDefinition => ({ unit, overRepeats: "max", overRanks: "max" });
const summed = (unit: string): MetricDefinition => ({ unit, overRepeats: "median", overRanks: "sum" });
const overTime = (unit: string): MetricDefinition => ({ unit, overRepeats: "median", overRanks: "rate" });

export const servingMetrics: Record<string, MetricDefinition> = {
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
  peak_output_tokens_per_s: { ...highest("tokens/s"), overRanks: "peak", of: "output_tokens" },
  goodput_per_s: rateMetric("requests/s", "good_requests"),
  // The mean, so that no median hides a repeat that failed.
  goodput_share: { ...ratioMetric("share"), better: "higher", overRepeats: "mean" },
  ...Object.fromEntries(
    latencies.flatMap((name) => [
      [`${name}_mean_ms`, timeMetric(name)],
      ...[50, 90, 95, 99].map((p) => {
        const primary = p === 50 && (name === "ttft" || name === "tpot");
        return [`${name}_p${p}_ms`, { ...timeMetric(name, p), ...(primary && { primary }) }];
      }),
      [`${name}_max_ms`, { ...timeMetric(name, 100), overRepeats: "max" }],
      [`${name}_std_ms`, { ...typicalMetric("ms"), overRanks: "spread", of: `${name}_ms` }],
    ]),
  ),
  // Under a schedule, ranks peak at different moments.
  peak_concurrency: { ...highest("requests"), overRanks: "none" },
  mean_concurrency: overTime("requests"),
  achieved_request_rate: overTime("requests/s"),
  send_delay_mean_ms: timeMetric("send_delay"),
  send_delay_max_ms: { ...timeMetric("send_delay", 100), overRepeats: "max" },
  connect_max_ms: { ...highest("ms"), sparse: true },
  late_sends: totalMetric("requests"),
  event_loop_lag_p50_ms: { ...typicalMetric("ms"), overRanks: "max" },
  event_loop_lag_p99_ms: { ...typicalMetric("ms"), overRanks: "max" },
  client_utilization: highest("share"),
};

export const searchMetrics: Record<string, MetricDefinition> = {
  max_request_rate: { ...summed("requests/s"), better: "higher", primary: true },
  lowest_failing_rate: summed("requests/s"),
  trials: totalMetric("trials"),
};
