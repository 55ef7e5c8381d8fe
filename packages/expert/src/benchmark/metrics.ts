// Each metric's unit and how it combines. docs/bench-expert.md gives the formulas.
import type { MetricDefinition } from "@llmkit/results";
import type { ServerStats } from "../server/counters.js";

const total = (unit: string): MetricDefinition => ({ unit, overRepeats: "sum", overRanks: "sum" });
const typical = (unit: string): MetricDefinition => ({ unit, overRepeats: "median", overRanks: "median" });
const rate = (unit: string, series: string): MetricDefinition => ({
  unit,
  better: "higher",
  overRepeats: "median",
  overRanks: "rate",
  series,
});
const time = (part: string, percentile?: number): MetricDefinition => ({
  unit: "ms",
  better: "lower",
  overRepeats: "median",
  overRanks: "histogram",
  distribution: `${part}_ms`,
  ...(percentile === undefined ? {} : { percentile }),
});

/** The parts of a request's latency. Their means add up to its mean. */
export const latencyParts = ["compute", "queue", "serialization", "transport"] as const;

export const serverMetrics: Record<string, MetricDefinition> = {
  server_requests: total("requests"),
  server_tokens: total("tokens"),
  server_failed_requests: { ...total("requests"), better: "lower" },
  server_request_mean_ms: { ...typical("ms"), better: "lower" },
  server_tokens_per_s: { ...typical("tokens/s"), better: "higher" },
};

export const benchmarkMetrics: Record<string, MetricDefinition> = {
  tokens_per_s: { ...rate("tokens/s", "tokens"), primary: true },
  requests_per_s: rate("requests/s", "requests"),
  latency_mean_ms: time("latency"),
  latency_p50_ms: { ...time("latency", 50), primary: true },
  latency_p90_ms: time("latency", 90),
  latency_p99_ms: time("latency", 99),
  completed: total("requests"),
  failed_requests: { ...total("requests"), better: "lower", primary: true },
  wrong_answers: { ...total("requests"), better: "lower" },
  verified_requests: total("requests"),
  total_tokens: total("tokens"),
  max_error: { unit: "relative", overRepeats: "max", overRanks: "max" },
  ...Object.fromEntries(
    latencyParts.flatMap((part) => [
      [`${part}_mean_ms`, time(part)],
      [`${part}_p50_ms`, time(part, 50)],
    ]),
  ),
  effective_batch: typical("tokens"),
  gflops: { ...typical("GFLOP/s"), better: "higher" },
  // Merging requests lowers this and raises throughput, so neither direction is better.
  weights_gb_per_s: typical("GB/s"),
  wire_gb_per_s: typical("GB/s"),
  ...serverMetrics,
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
