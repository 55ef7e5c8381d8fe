// The JSONL line of SGLang's serving benchmark, for scripts that read it. The keys are SGLang's, and the figures
// are llmkit's, by llmkit's definitions.
import {
  type Case,
  type LatencyStatistic,
  type ResultDocument,
  type ServingMetricName,
  servingLatencies,
} from "@llmkit/results";
import type { RequestRecord } from "../metrics/record.js";

export interface SglangOptions {
  /** The index of the repeat. Default 0. */
  repeat?: number;
  /** The repeat's records, to add the lists of `--output-details`. */
  records?: readonly RequestRecord[];
}

export type SglangRow = Record<string, unknown>;

/** The part of SGLang's `/server_info` that the line quotes. */
interface ServerInfo {
  internal_states?: { avg_spec_accept_length?: unknown }[];
}

/** llmkit's statistics by SGLang's names for them, in the order of SGLang's line. */
const STATISTICS: Record<string, LatencyStatistic> = {
  mean: "mean",
  median: "p50",
  std: "std",
  p90: "p90",
  p95: "p95",
  p99: "p99",
};

/** One repeat of a case under SGLang's keys. What is undefined, and an infinite rate, is null. */
export function toSglangRow(
  document: ResultDocument,
  result: Case,
  { repeat = 0, records }: SglangOptions = {},
): SglangRow {
  const { params, settings } = result;
  const metric = (name: ServingMetricName): number | null => valueInRepeat(result, name, repeat);
  const info = (document.environment.server as { info?: ServerInfo } | undefined)?.info ?? null;
  const inputRate = metric("input_tokens_per_s");
  const outputRate = metric("output_tokens_per_s");
  const hasItl = metric("itl_mean_ms") !== null;
  return {
    tag: settings.tag ?? null,
    backend: settings.backend,
    dataset_name: params.dataset ?? null,
    request_rate: params.requestRate ?? null,
    max_concurrency: params.maxConcurrency ?? null,
    sharegpt_output_len: params.sharegptOutputLen ?? null,
    random_input_len: params.randomInputLen ?? null,
    random_output_len: params.randomOutputLen ?? null,
    random_range_ratio: params.randomRangeRatio ?? null,
    server_info: info,
    source: result.source,
    duration: metric("duration_s"),
    completed: metric("completed"),
    failed: metric("failed_requests"),
    total_input_tokens: metric("input_tokens"),
    total_input_text_tokens: metric("input_tokens"),
    total_input_vision_tokens: 0,
    total_output_tokens: metric("output_tokens"),
    total_output_tokens_retokenized: metric("output_tokens_retokenized"),
    request_throughput: metric("requests_per_s"),
    input_throughput: inputRate,
    output_throughput: outputRate,
    total_throughput: inputRate === null || outputRate === null ? null : inputRate + outputRate,
    ...latencyFields(result, repeat),
    max_itl_ms: metric("itl_max_ms"),
    concurrency: metric("mean_concurrency"),
    accept_length: info?.internal_states?.[0]?.avg_spec_accept_length ?? null,
    max_output_tokens_per_s: metric("peak_output_tokens_per_s"),
    max_concurrent_requests: metric("peak_concurrency"),
    ...(records && detailFields(records, hasItl)),
  };
}

function valueInRepeat({ metrics }: Case, name: ServingMetricName, repeat: number): number | null {
  const { runs = [], runRepeats } = metrics[name] ?? {};
  return runs[runRepeats ? runRepeats.indexOf(repeat) : repeat] ?? null;
}

/** Such as `median_ttft_ms` and `p99_e2e_latency_ms`. */
function latencyFields(result: Case, repeat: number): SglangRow {
  const fields: SglangRow = {};
  for (const latency of servingLatencies) {
    const theirLatency = latency === "e2e" ? "e2e_latency" : latency;
    for (const [theirStatistic, statistic] of Object.entries(STATISTICS)) {
      fields[`${theirStatistic}_${theirLatency}_ms`] = valueInRepeat(
        result,
        `${latency}_${statistic}_ms`,
        repeat,
      );
    }
  }
  return fields;
}

/** Lists with one entry for each request. Times are in seconds. */
function detailFields(records: readonly RequestRecord[], hasItl: boolean): SglangRow {
  const sorted = records.toSorted((a, b) => a.index - b.index || a.turn - b.turn);
  return {
    input_lens: sorted.map((record) => record.inputTokens ?? null),
    output_lens: sorted.map((record) => record.outputTokens ?? 0),
    ttfts: sorted.map(({ ttftMs }) => (ttftMs === undefined ? null : ttftMs / 1000)),
    itls: sorted.map((record) => (hasItl && !record.buffered ? tokenGapsS(record) : [])),
    generated_texts: sorted.map((record) => record.text ?? ""),
    errors: sorted.map((record) => record.failure?.message ?? ""),
  };
}

/** One gap for each token after the first event. An event's tokens share its gap equally. */
function tokenGapsS({ eventAtMs = [], eventTokens = [] }: RequestRecord): number[] {
  return eventAtMs.flatMap((atMs, event) => {
    if (event === 0) return [];
    const gapMs = (atMs - eventAtMs[event - 1]) / eventTokens[event];
    return Array<number>(eventTokens[event]).fill(gapMs / 1000);
  });
}
