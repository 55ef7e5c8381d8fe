// Each metric's unit and how it combines. docs/bench-expert.md gives the formulas.
import { type MetricDefinition, rateMetric, ratioMetric, timeMetric, totalMetric } from "@llmkit/results";
import type { ServerStats } from "../server/counters.js";

/** A rate over another time than the run's, such as a server's busy time. The rates of several ranks add up. */
const ownTimeRate = (unit: string): MetricDefinition => ({ unit, overRepeats: "median", overRanks: "sum" });

/** The parts of a request's latency. Their means add up to the mean latency. */
const latencyParts = ["compute", "queue", "serialization", "transport"] as const;

export const serverMetrics: Record<string, MetricDefinition> = {
  server_requests: totalMetric("requests"),
  server_tokens: totalMetric("tokens"),
  server_failed_requests: { ...totalMetric("requests"), better: "lower" },
  server_request_mean_ms: { ...ratioMetric("ms"), better: "lower" },
  server_tokens_per_s: { ...ownTimeRate("tokens/s"), better: "higher" },
};

export const benchmarkMetrics: Record<string, MetricDefinition> = {
  tokens_per_s: { ...rateMetric("tokens/s", "tokens"), primary: true },
  requests_per_s: rateMetric("requests/s", "requests"),
  latency_mean_ms: timeMetric("latency"),
  latency_p50_ms: { ...timeMetric("latency", 50), primary: true },
  latency_p90_ms: timeMetric("latency", 90),
  latency_p99_ms: timeMetric("latency", 99),
  completed: totalMetric("requests"),
  failed_requests: { ...totalMetric("requests"), better: "lower", primary: true },
  wrong_answers: { ...totalMetric("requests"), better: "lower", sparse: true },
  verified_requests: totalMetric("requests"),
  total_tokens: totalMetric("tokens"),
  peak_concurrency: { unit: "requests", overRepeats: "max", overRanks: "sum" },
  max_error: { unit: "relative", overRepeats: "max", overRanks: "max" },
  rms_error: { unit: "relative", overRepeats: "max", overRanks: "max" },
  ...Object.fromEntries(
    latencyParts.flatMap((part) => [
      [`${part}_mean_ms`, timeMetric(part)],
      [`${part}_p50_ms`, timeMetric(part, 50)],
    ]),
  ),
  effective_batch: ratioMetric("tokens"),
  gflops: { ...ratioMetric("GFLOP/s"), better: "higher" },
  // Merging requests lowers this and raises throughput, so neither direction is better.
  weights_gb_per_s: ratioMetric("GB/s"),
  wire_gb_per_s: { unit: "GB/s", overRepeats: "median", overRanks: "rate" },
  active_experts: ratioMetric("experts"),
  expert_imbalance: { unit: "ratio", overRepeats: "median", overRanks: "none" },
  worker_imbalance: ratioMetric("ratio"),
  slowest_worker_ms: { unit: "ms", better: "lower", overRepeats: "median", overRanks: "max" },
  ...serverMetrics,
};

export const decodeMetrics: Record<string, MetricDefinition> = {
  decode_tokens_per_s: { ...ownTimeRate("tokens/s"), better: "higher" },
  decode_step_ms: { ...ratioMetric("ms"), better: "lower" },
  remote_decode_tokens_per_s: { ...ownTimeRate("tokens/s"), better: "higher" },
  remote_decode_step_ms: { ...ratioMetric("ms"), better: "lower" },
};

export const saturationMetrics: Record<string, MetricDefinition> = {
  saturating_threads: { unit: "threads", overRepeats: "median", overRanks: "none" },
  peak_weights_gb_per_s: { unit: "GB/s", overRepeats: "median", overRanks: "none" },
};

export function serverValues(stats: ServerStats): Record<string, number | undefined> {
  return {
    server_requests: stats.requests,
    server_tokens: stats.tokens,
    server_failed_requests: stats.failed,
    server_request_mean_ms: stats.requests > 0 ? stats.requestMs / stats.requests : undefined,
    server_tokens_per_s: stats.tokensPerSecond,
  };
}
