// What bench-serving prints for people: each case, the table of a sweep, and the plan of a dry run.
import { formatNumber, formatTable, metricFormatter, provenance } from "@llmkit/cli-kit";
import { formatSglangTable, type ServingBenchmarkOptions, type ServingCase, toSglangRow } from "@llmkit/load";
import { DEFAULT_TRIAL_MS, MAX_SEARCH_TRIALS, servingOptions } from "@llmkit/load/option-table";
import {
  type Case,
  type LatencyStatistic,
  type RateSearchMetricName,
  type RateSearchParams,
  type ResultDocument,
  type ServingMetricName,
  servingLatencies,
} from "@llmkit/results";
import { Histogram } from "@llmkit/stats";
import { accountLines } from "./account-lines.js";

const PRINTED_STATISTICS: readonly LatencyStatistic[] = ["mean", "p50", "p90", "p99", "max"];

/** The metrics in a sweep's table, by their headings. A search's table has the latencies that it judges instead. */
const RATE_COLUMNS: Record<string, ServingMetricName> = {
  "out tokens/s": "output_tokens_per_s",
  "requests/s": "requests_per_s",
  "goodput/s": "goodput_per_s",
};
const LATENCY_COLUMNS: Record<string, ServingMetricName> = {
  "TTFT p50": "ttft_p50_ms",
  "TTFT p99": "ttft_p99_ms",
  "TPOT p50": "tpot_p50_ms",
  "TPOT p99": "tpot_p99_ms",
};

type FormatMetric = (
  name: ServingMetricName | RateSearchMetricName,
  unit?: string,
  digits?: number,
) => string;

export function caseLines(result: Case): string[] {
  const { name, metrics, params, settings } = result;
  // A result knows a trace of any format as `mooncake`.
  const workload =
    params.dataset === "mooncake" ? `trace ${params.datasetFile}` : (params.dataset ?? "one request");
  const title = `${name}: ${workload} on ${settings.model}, ${settings.backend} (${provenance(result)})`;
  const isSearchAnswer = metrics.trials !== undefined;
  return ["", title, ...(isSearchAnswer ? searchLines(result) : loadLines(result))];
}

/** SGLang's table for each repeat. A case without a load, such as a search's answer, has no such table. */
export function sglangTableLines(document: ResultDocument, result: Case): string[] {
  if (!result.metrics.duration_s) return caseLines(result);
  return result.repeats.flatMap((_, repeat) => [
    "",
    ...formatSglangTable(toSglangRow(document, result, { repeat })),
  ]);
}

function searchLines(result: Case): string[] {
  const { metrics, params } = result;
  const format: FormatMetric = metricFormatter(result);
  const { percentile } = params.search as RateSearchParams;
  const rate = metrics.max_request_rate ? format("max_request_rate", "requests/s") : "none";
  return [
    `Highest rate with p${percentile} within ${limitsText(result)}: ${rate}, from ${metrics.trials.value} trials`,
  ];
}

function loadLines(result: Case): string[] {
  const { metrics, params, repeats } = result;
  const buffered = metrics.buffered_requests ? ` (${metrics.buffered_requests.value} buffered)` : "";
  const requests = `Requests: ${metrics.completed.value} completed${buffered}, ${metrics.failed_requests.value} failed`;
  if (metrics.completed.value === 0) return [requests];

  const format: FormatMetric = metricFormatter(result);
  const whole = (name: ServingMetricName): string => format(name, "", 0);
  const percent = (name: ServingMetricName): string => `${formatNumber(100 * metrics[name].value, 1)}%`;
  const lines: string[] = [];
  if (repeats.length > 1) {
    lines.push(`Counts add up ${repeats.length} repeats; other figures are their median, or their highest.`);
  }
  const cached = metrics.cached_share ? ` (${percent("cached_share")} cached)` : "";
  lines.push(
    `${requests}, in ${format("duration_s", "s")}`,
    `Tokens: ${whole("input_tokens")} in${cached}, ${whole("output_tokens")} out`,
    ...lengthLines(result),
    `Throughput: ${format("output_tokens_per_s")} output tokens/s, ${format("requests_per_s")} requests/s`,
  );
  if (metrics.goodput_share) {
    const share = `${percent("goodput_share")} within ${limitsText(result)}`;
    lines.push(`Goodput: ${format("goodput_per_s")} requests/s, ${share}`);
  }
  const limit = params.maxConcurrency ?? "none";
  lines.push(
    `Concurrency: ${format("mean_concurrency")} mean, ${whole("peak_concurrency")} peak, limit ${limit}`,
  );
  if (metrics.achieved_request_rate) {
    const delay = `${format("send_delay_mean_ms")} ms behind schedule on average`;
    lines.push(`Sent at: ${format("achieved_request_rate")} requests/s, ${delay}`);
  }
  const rows = servingLatencies.map((latency) => [
    latency.toUpperCase(),
    ...PRINTED_STATISTICS.map((statistic) => format(`${latency}_${statistic}_ms`)),
  ]);
  return [...lines, ...accountLines(result), "", ...formatTable(["ms", ...PRINTED_STATISTICS], rows)];
}

/** vLLM's benchmark takes the same flags as fixed lengths, so a reader may expect twice the tokens. */
function lengthLines({ params }: Case): string[] {
  const { randomRangeRatio: ratio, randomInputLen, randomOutputLen } = params;
  if (typeof ratio !== "number" || ratio === 1) return [];
  const range = (max: unknown): string => `${Math.max(1, Math.floor(ratio * Number(max)))} to ${max}`;
  const ranges = `${range(randomInputLen)} in and ${range(randomOutputLen)} out`;
  return [`Lengths: drawn evenly from ${ranges}; --random-range-ratio 1 fixes them`];
}

function limitsText({ settings }: Case): string {
  const { ttftMs, tpotMs } = settings.limits as { ttftMs: number; tpotMs: number };
  return `TTFT ${ttftMs} ms and TPOT ${tpotMs} ms`;
}

/** One row for each load, if there are several. */
export function sweepLines(
  cases: readonly Case[],
  searchPercentile: number = servingOptions.searchPercentile.default,
): string[] {
  const loads = cases.filter(({ metrics }) => metrics.completed);
  if (loads.length < 2) return [];
  const isSearch = loads.some(({ settings }) => settings.limitsMet !== undefined);
  const columns = Object.entries({ ...RATE_COLUMNS, ...(isSearch ? undefined : LATENCY_COLUMNS) });
  const searchHeader = [`TTFT p${searchPercentile}`, `TPOT p${searchPercentile}`, "limits"];
  const rows = loads.map((result) => {
    const format: FormatMetric = metricFormatter(result);
    const figures = columns.map(([, name]) => format(name));
    const verdict = isSearch ? searchCells(result, searchPercentile) : [];
    return [
      result.name,
      provenance(result),
      ...figures,
      ...verdict,
      String(result.metrics.failed_requests.value),
    ];
  });
  const header = [
    "case",
    "source",
    ...columns.map(([heading]) => heading),
    ...(isSearch ? searchHeader : []),
    "failed",
  ];
  return ["", ...formatTable(header, rows, 2)];
}

/** A trial must meet the limits in every repeat, so the worst repeat is shown. */
function searchCells({ repeats, settings }: Case, percentile: number): string[] {
  const worstOf = (distribution: string): string => {
    const stored = repeats.flatMap(({ distributions }) => distributions[distribution] ?? []);
    const values = stored.map((each) => Histogram.fromJSON(each).percentile(percentile));
    return formatNumber(values.length > 0 ? Math.max(...values) : undefined);
  };
  const verdict = settings.limitsMet ? "met" : "missed";
  return [worstOf("ttft_ms"), worstOf("tpot_ms"), settings.limitsMet === undefined ? "unknown" : verdict];
}

export function planLines(plan: readonly ServingCase[], options: ServingBenchmarkOptions): string[] {
  const { numPrompts, repeat = servingOptions.repeat.default, searchRate } = options;
  const durationMs = options.durationMs ?? (searchRate && !numPrompts ? DEFAULT_TRIAL_MS : undefined);
  const prompts = numPrompts ?? (durationMs ? "by time" : "the workload's");
  const rows = plan.map(({ name, requestRate }) => {
    const byDurationS = durationMs ? durationMs / 1000 : Infinity;
    const byRateS = numPrompts && requestRate ? numPrompts / requestRate : Infinity;
    const sendingS = repeat * Math.min(byDurationS, byRateS);
    const sending = sendingS === Infinity ? "set by the server" : formatNumber(sendingS, 0);
    return [name, String(prompts), String(repeat), sending];
  });
  const lines = formatTable(["case", "prompts", "repeats", "seconds of sending"], rows);
  if (searchRate) lines.push(`The search starts there, and runs up to ${MAX_SEARCH_TRIALS} such trials.`);
  return lines;
}
