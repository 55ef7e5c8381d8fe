// The table that SGLang's serving benchmark prints, column for column, for scripts that read it.
import type { SglangRow } from "./row.js";

const TABLE_WIDTH = 50;
const LABEL_WIDTH = 40;
const VALUE_WIDTH = 10;

/** The lines of SGLang's table for a row from `toSglangRow`. */
export function formatSglangTable(row: SglangRow): string[] {
  const lines = [banner(" Serving Benchmark Result ", "="), line("Backend", row.backend)];
  if (row.source !== "measured") lines.push(line("Source", row.source));
  lines.push(
    line("Traffic request rate", row.request_rate ?? "inf"),
    line("Max request concurrency", row.max_concurrency ?? "not set"),
    line("Successful requests", row.completed),
  );
  if (row.failed) lines.push(line("Failed requests", row.failed));
  lines.push(
    decimalLine("Benchmark duration (s)", row.duration),
    line("Total input tokens", row.total_input_tokens),
    line("Total input text tokens", row.total_input_text_tokens),
    line("Total generated tokens", row.total_output_tokens),
    line("Total generated tokens (retokenized)", row.total_output_tokens_retokenized),
    decimalLine("Request throughput (req/s)", row.request_throughput),
    decimalLine("Input token throughput (tok/s)", row.input_throughput),
    decimalLine("Output token throughput (tok/s)", row.output_throughput),
    decimalLine("Peak output token throughput (tok/s)", row.max_output_tokens_per_s),
    line("Peak concurrent requests", row.max_concurrent_requests),
    decimalLine("Total token throughput (tok/s)", row.total_throughput),
    decimalLine("Concurrency", row.concurrency),
  );
  if (typeof row.accept_length === "number") lines.push(decimalLine("Accept length", row.accept_length));
  return [
    ...lines,
    ...latencySection(row, "End-to-End Latency", "E2E Latency", "e2e_latency"),
    ...latencySection(row, "Time to First Token", "TTFT", "ttft"),
    ...latencySection(row, "Time per Output Token (excl. 1st token)", "TPOT", "tpot"),
    ...latencySection(row, "Inter-Token Latency", "ITL", "itl"),
    decimalLine("Max ITL (ms)", row.max_itl_ms),
    "=".repeat(TABLE_WIDTH),
  ];
}

function latencySection(row: SglangRow, title: string, label: string, key: string): string[] {
  const lines = ["Mean", "Median", "P90", "P95", "P99"].map((statistic) =>
    decimalLine(`${statistic} ${label} (ms)`, row[`${statistic.toLowerCase()}_${key}_ms`]),
  );
  return [banner(title, "-"), ...lines];
}

function banner(title: string, fill: string): string {
  const leftWidth = Math.floor((TABLE_WIDTH - title.length) / 2);
  return (fill.repeat(leftWidth) + title).padEnd(TABLE_WIDTH, fill);
}

function line(label: string, value: unknown): string {
  return `${`${label}:`.padEnd(LABEL_WIDTH)} ${String(value ?? "n/a").padEnd(VALUE_WIDTH)}`;
}

function decimalLine(label: string, value: unknown): string {
  return line(label, typeof value === "number" ? value.toFixed(2) : undefined);
}
