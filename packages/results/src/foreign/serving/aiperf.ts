// aiperf's summary, profile_export_aiperf.json.

import { sum } from "@llmkit/core";
import { ResultError } from "../../error.js";
import { warningsFrom } from "../../warnings.js";
import { dateOf, type Fields } from "../fields.js";
import type { Importer, Run } from "../run.js";
import { workloadOf } from "./aiperf-config.js";
import { importedServingMetrics } from "./metrics.js";
import { nameOf, refuseUnlessText, repeatsOf, timesOf } from "./shared.js";

const MISCOUNT = 0.02;

const milliseconds = new Map([
  ["ns", 1e-6],
  ["us", 1e-3],
  ["ms", 1],
  ["sec", 1000],
]);

export const aiperf: Importer = {
  program: "aiperf",
  tool: "bench-serving",
  metrics: importedServingMetrics,
  recognises: (summary) =>
    summary.has("input_config") &&
    (summary.has("aiperf_version") || summary.object("input_config").has("loadgen")),
  read: (summaries) => ({
    cases: repeatsOf(summaries.map(runOf)),
    environment: { packages: { aiperf: summaries[0].text("aiperf_version") ?? "unknown" } },
    warnings: warningsFrom({
      "other-definitions":
        'aiperf\'s "inter-token latency" is read as TPOT; it takes the first chunk as one token, and its TTFT includes connecting',
    }),
  }),
};

function runOf(summary: Fields): Run {
  const schema = summary.text("schema_version") ?? "1";
  if (Number.parseInt(schema, 10) > 1)
    throw new ResultError(
      "newer-format",
      `${summary.origin} has aiperf's schema ${schema}; upgrade llmkit to read it`,
    );
  const config = summary.object("input_config");
  const endpoint = config.object("endpoint");
  refuseUnlessText(summary, endpoint.text("type"));

  const average = (key: string): number | undefined => summary.object(key).number("avg");
  const time = (key: string, statistic: string): number | undefined => {
    const metric = summary.object(key);
    const value = metric.number(statistic === "mean" ? "avg" : statistic);
    const scale = milliseconds.get(metric.text("unit") ?? "");
    if (value !== undefined && scale === undefined) throw metric.damaged("unit", "is not a unit of time");
    return value && scale && value * scale;
  };
  const times = (key: string, name: string): Run["values"] =>
    timesOf(name, (statistic) => time(key, statistic));

  const failures = summary.objects("error_summary").map(failureOf);
  const failed = average("error_request_count") ?? sum(failures.map(({ count }) => count));
  const completed =
    average("request_count") ?? (failed > 0 ? 0 : summary.object("request_count").required("avg"));
  const durationMs = time("benchmark_duration", "mean");
  const durationS = durationMs && durationMs / 1000;
  const requestsPerS = average("request_throughput");
  const rate = (total?: number): number | undefined =>
    total && requestsPerS && (total * requestsPerS) / completed;
  const serverCounts = endpoint.raw.use_server_token_count === true;
  const input = average("total_usage_prompt_tokens") ?? (serverCounts ? average("total_isl") : undefined);
  const planned = input === undefined ? average("total_isl") : undefined;
  const params = workloadOf(config);
  // By default aiperf counts the replies' tokens itself. The server's count, or a length that it was held to, checks that.
  const counted = average("total_osl");
  const served = serverCounts ? counted : average("total_usage_completion_tokens");
  const known = served ?? (params.ignoreEos ? Number(params.randomOutputLen) * completed : NaN);
  const miscounted = Math.abs((counted ?? NaN) / known - 1) > MISCOUNT;
  const output = served ?? (miscounted ? undefined : counted);
  return {
    name: nameOf(params),
    source: "measured",
    params,
    settings: {
      backend:
        endpoint.text("type") === "chat"
          ? "openai-chat"
          : endpoint.text("type")?.replace("completions", "openai"),
      model: config.object("models").objects("items")[0]?.text("name") ?? endpoint.list("model_names")?.[0],
      tokenizer: config.object("tokenizer").text("name"),
    },
    server: deploymentOf(summary),
    startedAt: dateOf(summary.text("start_time")),
    durationS: durationS ?? 0,
    complete: summary.raw.was_cancelled !== true && summary.raw.is_complete !== false,
    values: {
      completed,
      failed_requests: failed,
      duration_s: durationS,
      input_tokens: input,
      input_tokens_per_s: rate(input),
      planned_input_tokens: planned,
      planned_input_tokens_per_s: rate(planned),
      output_tokens: output,
      output_tokens_retokenized: serverCounts ? undefined : counted,
      cached_tokens: average("total_usage_prompt_cache_read_tokens"),
      requests_per_s: requestsPerS,
      output_tokens_per_s: output === counted ? average("output_token_throughput") : rate(output),
      retokenized_tokens_per_s: miscounted ? average("output_token_throughput") : undefined,
      ...times("time_to_first_token", "ttft"),
      ...times("inter_token_latency", miscounted ? "retokenized_tpot" : "tpot"),
      ...times("inter_chunk_latency", "chunk_gap"),
      ...times("request_latency", "e2e"),
      reported_goodput_per_s: average("goodput"),
    },
    failures,
    warnings: warningsFrom({
      "uncounted-tokens":
        completed > 0 &&
        Number.isNaN(known) &&
        "aiperf counted output tokens with its own tokenizer, so TPOT and tokens a second may not be the server's; give it --use-server-token-count",
      "miscounted-tokens":
        miscounted &&
        `aiperf's tokenizer counted ${counted} output tokens where there were ${known}, so what rests on its count is named retokenized`,
    }),
  };
}

/** What else can set two runs of one workload apart: where they were sent, what with, and in which sweep cell. */
function deploymentOf(summary: Fields): Run["server"] {
  const config = summary.object("input_config");
  const endpoint = config.object("endpoint");
  const urls = [endpoint.raw.urls ?? endpoint.raw.url ?? []].flat().map(String);
  return {
    variation: summary.object("run_info").text("variation_label"),
    // A URL's password and query are left behind.
    url: urls.map(hostAndPath).join() || undefined,
    datasetPath: config.objects("datasets")[0]?.text("path") ?? config.object("input").text("file"),
    extraInputs: endpoint.raw.extra ?? config.object("input").raw.extra,
  };
}

function hostAndPath(text: string): string {
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  return url ? url.host + url.pathname.replace(/\/$/, "") : "";
}

function failureOf(group: Fields): Run["failures"][number] {
  const details = group.object("error_details");
  const family = /^([45])\d\d$/.exec(details.text("code") ?? "")?.[1];
  return {
    cause: family ? `http-${family}xx` : "unknown",
    count: group.required("count"),
    messages: [details.text("message") ?? details.text("type") ?? ""],
  };
}
