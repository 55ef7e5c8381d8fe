// The lines of a case's summary that give the server's own account of it.
import { formatNumber } from "@llmkit/cli-kit";
import type { Case, ServingMetricName } from "@llmkit/results";

type Describe = (value: number) => string;

const percent: Describe = (share) => `${formatNumber(100 * share, 1)}%`;

/** How each metric reads in the line. One that the server does not report is left out. */
const PARTS: { [Name in ServingMetricName]?: Describe } = {
  server_running_mean: (value) => `${formatNumber(value, 1)} running`,
  server_ttft_mean_ms: (value) => `TTFT ${formatNumber(value, 1)} ms`,
  server_queue_mean_ms: (value) => `${formatNumber(value, 1)} ms queued`,
  server_cached_share: (value) => `${percent(value)} cached`,
  server_kv_usage_peak: (value) => `KV up to ${percent(value)}`,
  server_preemptions: (value) => `${value} preempted`,
  server_accept_length: (value) => `${formatNumber(value)} tokens a verification`,
};

export function accountLines({ metrics, limit }: Case): string[] {
  const lines: string[] = [];
  const parts = Object.entries(PARTS).flatMap(([name, describe]) =>
    metrics[name] ? describe(metrics[name].value) : [],
  );
  if (parts.length > 0) lines.push(`Server: ${parts.join(", ")}`);
  if (limit) lines.push(`Limit: ${limit.message}`);
  const { joules_per_million_tokens: joules, busy_gpus: gpus } = metrics;
  if (joules && gpus) {
    const where = gpus.value === 1 ? "1 GPU" : `${gpus.value} GPUs`;
    lines.push(`Energy: ${formatNumber(joules.value, 0)} J for a million output tokens, on ${where}`);
  }
  return lines;
}
