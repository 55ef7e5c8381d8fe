// The table and the JSONL line of SGLang's serving benchmark, for scripts that read them. The figures are ours.
import type { Case, ResultDocument } from "@llmkit/results";
import { servingLatencies } from "@llmkit/results";
import type { RequestRecord } from "./metrics/record.js";

export interface SglangOptions {
  /** Default 0. */
  repeat?: number;
  /** The repeat's records, to add the lists of `--output-details`. */
  records?: readonly RequestRecord[];
}

type Row = Record<string, unknown>;

const statistics = { mean: "mean", median: "p50", std: "std", p90: "p90", p95: "p95", p99: "p99" };

/** One repeat of a case under SGLang's keys. What is undefined, and an infinite rate, is null. */
export function toSglangRow(
  document: ResultDocument,
  result: Case,
  { repeat = 0, records }: SglangOptions = {},
): Row {
  const { params, settings, metrics } = result;
  const of = (name: string): number | null => {
    const { runs = [], runRepeats } = metrics[name] ?? {};
    return runs[runRepeats ? runRepeats.indexOf(repeat) : repeat] ?? null;
  };
  const info = (document.environment.server as { info?: Row } | undefined)?.info ?? null;
  const [input, output] = [of("input_tokens_per_s"), of("output_tokens_per_s")];
  const times = servingLatencies.flatMap((name) =>
    Object.entries(statistics).map(([theirs, ours]) => [
      `${theirs}_${name === "e2e" ? "e2e_latency" : name}_ms`,
      of(`${name}_${ours}_ms`),
    ]),
  );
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
    duration: of("duration_s"),
    completed: of("completed"),
    failed: of("failed_requests"),
    total_input_tokens: of("input_tokens"),
    total_input_text_tokens: of("input_tokens"),
    total_input_vision_tokens: 0,
    total_output_tokens: of("output_tokens"),
    total_output_tokens_retokenized: of("output_tokens_retokenized"),
    request_throughput: of("requests_per_s"),
    input_throughput: input,
    output_throughput: output,
    total_throughput: input === null || output === null ? null : input + output,
    ...Object.fromEntries(times),
    max_itl_ms: of("itl_max_ms"),
    concurrency: of("mean_concurrency"),
    accept_length: (info?.internal_states as Row[] | undefined)?.[0]?.avg_spec_accept_length ?? null,
    max_output_tokens_per_s: of("peak_output_tokens_per_s"),
    max_concurrent_requests: of("peak_concurrency"),
    ...(records && details(records, of("itl_mean_ms") !== null)),
  };
}

function details(records: readonly RequestRecord[], hasItl: boolean): Row {
  const sorted = records.toSorted((a, b) => a.index - b.index || a.turn - b.turn);
  const gaps = ({ eventAtMs = [], eventTokens = [] }: RequestRecord): number[] =>
    eventAtMs.flatMap((at, i) =>
      i === 0 ? [] : Array(eventTokens[i]).fill((at - eventAtMs[i - 1]) / eventTokens[i] / 1000),
    );
  return {
    input_lens: sorted.map((record) => record.inputTokens ?? null),
    output_lens: sorted.map((record) => record.outputTokens ?? 0),
    ttfts: sorted.map(({ ttftMs }) => (ttftMs === undefined ? null : ttftMs / 1000)),
    itls: sorted.map((record) => (hasItl && !record.buffered ? gaps(record) : [])),
    generated_texts: sorted.map((record) => record.text ?? ""),
    errors: sorted.map((record) => record.failure?.message ?? ""),
  };
}

const WIDTH = 50;

/** The lines of SGLang's table for a row from `toSglangRow`. */
export function formatSglangTable(row: Row): string[] {
  const line = (label: string, value: unknown): string =>
    `${`${label}:`.padEnd(40)} ${String(value ?? "n/a").padEnd(10)}`;
  const float = (label: string, key: string): string => line(label, (row[key] as number | null)?.toFixed(2));
  const banner = (title: string, fill: string): string =>
    title.padStart(title.length + Math.floor((WIDTH - title.length) / 2), fill).padEnd(WIDTH, fill);
  const section = (title: string, label: string, key: string): string[] => [
    banner(title, "-"),
    ...["Mean", "Median", "P90", "P95", "P99"].map((name) =>
      float(`${name} ${label} (ms)`, `${name.toLowerCase()}_${key}_ms`),
    ),
  ];
  return [
    banner(" Serving Benchmark Result ", "="),
    line("Backend", row.backend),
    ...(row.source === "measured" ? [] : [line("Source", row.source)]),
    line("Traffic request rate", row.request_rate ?? "inf"),
    line("Max request concurrency", row.max_concurrency ?? "not set"),
    line("Successful requests", row.completed),
    ...(row.failed ? [line("Failed requests", row.failed)] : []),
    float("Benchmark duration (s)", "duration"),
    line("Total input tokens", row.total_input_tokens),
    line("Total input text tokens", row.total_input_text_tokens),
    line("Total generated tokens", row.total_output_tokens),
    line("Total generated tokens (retokenized)", row.total_output_tokens_retokenized),
    float("Request throughput (req/s)", "request_throughput"),
    float("Input token throughput (tok/s)", "input_throughput"),
    float("Output token throughput (tok/s)", "output_throughput"),
    float("Peak output token throughput (tok/s)", "max_output_tokens_per_s"),
    line("Peak concurrent requests", row.max_concurrent_requests),
    float("Total token throughput (tok/s)", "total_throughput"),
    float("Concurrency", "concurrency"),
    ...(typeof row.accept_length === "number" ? [float("Accept length", "accept_length")] : []),
    ...section("End-to-End Latency", "E2E Latency", "e2e_latency"),
    ...section("Time to First Token", "TTFT", "ttft"),
    ...section("Time per Output Token (excl. 1st token)", "TPOT", "tpot"),
    ...section("Inter-Token Latency", "ITL", "itl"),
    float("Max ITL (ms)", "max_itl_ms"),
    "=".repeat(WIDTH),
  ];
}
