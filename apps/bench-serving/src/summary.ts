import { formatNumber, formatTable, metricShower, provenance } from "@llmkit/cli-kit";
import type { ServingBenchmarkOptions, ServingCase } from "@llmkit/load";
import type { Case } from "@llmkit/results";

export function caseLines(result: Case): string[] {
  const { name, metrics, params, settings, repeats } = result;
  const show = metricShower(result);
  const limits = settings.limits as { ttftMs: number; tpotMs: number };
  const within = `TTFT ${limits.ttftMs} ms and TPOT ${limits.tpotMs} ms`;
  const title = [
    "",
    `${name}: ${params.dataset ?? "one request"} on ${settings.model}, ${settings.backend} (${provenance(result)})`,
  ];
  if (metrics.trials) {
    const { percentile } = params.search as { percentile: number };
    const found = metrics.max_request_rate ? show("max_request_rate", "requests/s") : "none";
    return [
      ...title,
      `Highest rate with p${percentile} within ${within}: ${found}, from ${metrics.trials.value} trials`,
    ];
  }
  const buffered = metrics.buffered_requests ? ` (${metrics.buffered_requests.value} buffered)` : "";
  const counts = `Requests: ${metrics.completed.value} completed${buffered}, ${metrics.failed_requests.value} failed`;
  if (metrics.completed.value === 0) return [...title, counts];

  const percent = (metric: string): string => `${formatNumber(100 * metrics[metric].value, 1)}%`;
  const statistics = ["mean", "p50", "p90", "p99", "max"];
  const rows = ["ttft", "tpot", "itl", "e2e"].map((each) => [
    each.toUpperCase(),
    ...statistics.map((of) => show(`${each}_${of}_ms`)),
  ]);
  return [
    ...title,
    ...(repeats.length > 1
      ? [`Counts add up ${repeats.length} repeats; other figures are their median, or their highest.`]
      : []),
    `${counts}, in ${show("duration_s", "s")}`,
    `Tokens: ${show("input_tokens", "", 0)} in${metrics.cached_share ? ` (${percent("cached_share")} cached)` : ""}, ${show("output_tokens", "", 0)} out`,
    `Throughput: ${show("output_tokens_per_s")} output tokens/s, ${show("requests_per_s")} requests/s`,
    ...(metrics.goodput_share
      ? [`Goodput: ${show("goodput_per_s")} requests/s, ${percent("goodput_share")} within ${within}`]
      : []),
    `Concurrency: ${show("mean_concurrency")} mean, ${show("peak_concurrency", "", 0)} peak, limit ${params.maxConcurrency ?? "none"}`,
    ...(metrics.achieved_request_rate
      ? [
          `Sent at: ${show("achieved_request_rate")} requests/s, ${show("send_delay_mean_ms")} ms behind schedule on average`,
        ]
      : []),
    "",
    ...formatTable(["ms", ...statistics], rows),
  ];
}

export function sweepLines(cases: readonly Case[]): string[] {
  const loads = cases.filter(({ metrics }) => metrics.completed);
  if (loads.length < 2) return [];
  const columns = {
    "out tokens/s": "output_tokens_per_s",
    "requests/s": "requests_per_s",
    "goodput/s": "goodput_per_s",
    "TTFT p50": "ttft_p50_ms",
    "TTFT p99": "ttft_p99_ms",
    "TPOT p50": "tpot_p50_ms",
    "TPOT p99": "tpot_p99_ms",
  };
  const rows = loads.map((each) => [
    each.name,
    provenance(each),
    ...Object.values(columns).map((name) => metricShower(each)(name)),
    String(each.metrics.failed_requests.value),
  ]);
  return ["", ...formatTable(["case", "source", ...Object.keys(columns), "failed"], rows, 2)];
}

export function planLines(plan: readonly ServingCase[], options: ServingBenchmarkOptions): string[] {
  const { numPrompts, repeat = 1, searchRate } = options;
  const { durationMs = searchRate && !numPrompts ? 30_000 : undefined } = options;
  const rows = plan.map(({ name, requestRate }) => {
    const limits = [
      durationMs && durationMs / 1000,
      numPrompts && requestRate && numPrompts / requestRate,
    ].filter(Boolean) as number[];
    const sendingS = limits.length > 0 ? formatNumber(repeat * Math.min(...limits), 0) : "set by the server";
    return [
      name,
      String(numPrompts ?? (durationMs ? "by time" : "the workload's")),
      String(repeat),
      sendingS,
    ];
  });
  const search = searchRate ? ["The search starts there, and runs up to 24 such trials."] : [];
  return [...formatTable(["case", "prompts", "repeats", "seconds of sending"], rows), ...search];
}
