// Reads aiperf's summary, profile_export_aiperf.json.
import { sum } from "@llmkit/core";
import type { FailureGroup } from "../../document.js";
import { ResultError } from "../../error.js";
import type { LatencyStatistic } from "../../serving-metrics.js";
import { warningsFrom } from "../../warnings.js";
import { dateOf, Fields } from "../fields.js";
import type { ImportedRun, Importer, Params } from "../types.js";
import { deploymentOf, paramsOfConfig, settingsOf } from "./aiperf-config.js";
import { type ImportedValues, importedServingMetrics } from "./metrics.js";
import { groupRepeats } from "./repeats.js";
import { caseNameOf, type ImportedLatency, latencyValues, refuseUnlessTextGeneration } from "./shared.js";

const KNOWN_SCHEMA_MAJOR = 1;
// If aiperf's count of output tokens is further than this share from the true count, it is not used as that count.
const MAX_COUNT_ERROR = 0.02;

const MS_PER_UNIT = new Map([
  ["ns", 1e-6],
  ["us", 1e-3],
  ["ms", 1],
  ["sec", 1000],
]);

const OTHER_DEFINITIONS =
  'aiperf\'s "inter-token latency" is read as TPOT; it takes the first chunk as one token, and its TTFT includes connecting';

export const aiperf: Importer = {
  program: "aiperf",
  tool: "bench-serving",
  metrics: importedServingMetrics,
  recognises: (summary) =>
    summary.has("input_config") &&
    (summary.has("aiperf_version") || summary.object("input_config").has("loadgen")),
  read: (summaries) => ({
    cases: groupRepeats(summaries.map(runOf)),
    environment: { packages: { aiperf: summaries[0].text("aiperf_version") ?? "unknown" } },
    warnings: [{ code: "other-definitions", severity: "note", message: OTHER_DEFINITIONS }],
  }),
};

/** Whether this is one of the files that aiperf saves beside its summary: its records, or its inputs. */
export function isAiperfRequestList(document: Fields): boolean {
  const [firstInput] = [document.raw.data].flat();
  return document.object("metadata").has("x_request_id") || new Fields(firstInput, "").has("payloads");
}

function runOf(summary: Fields): ImportedRun {
  refuseNewerSchema(summary);
  const config = summary.object("input_config");
  refuseUnlessTextGeneration(summary, config.object("endpoint").text("type"));

  const failures = summary.objects("error_summary").map(failureOf);
  const failed = figureOf(summary, "error_request_count") ?? sum(failures.map(({ count }) => count));
  const completed = completedOf(summary, failed);
  const durationMs = timeMsOf(summary, "benchmark_duration", "mean");
  const durationS = durationMs && durationMs / 1000;
  const requestsPerS = figureOf(summary, "request_throughput");
  const perSecond = (total: number | undefined): number | undefined =>
    total && requestsPerS && (total * requestsPerS) / completed;
  const latency = (key: string, name: ImportedLatency): ImportedValues =>
    latencyValues(name, (statistic) => timeMsOf(summary, key, statistic));

  const params = paramsOfConfig(config);
  const input = inputTokensOf(summary);
  const output = outputTokensOf(summary, params, completed);
  const reportedTokensPerS = figureOf(summary, "output_token_throughput");
  const values: ImportedValues = {
    completed,
    failed_requests: failed,
    duration_s: durationS,
    input_tokens: input.fromServer,
    input_tokens_per_s: perSecond(input.fromServer),
    planned_input_tokens: input.planned,
    planned_input_tokens_per_s: perSecond(input.planned),
    output_tokens: output.trusted,
    output_tokens_retokenized: usesServerCounts(summary) ? undefined : output.fromAiperf,
    cached_tokens: figureOf(summary, "total_usage_prompt_cache_read_tokens"),
    requests_per_s: requestsPerS,
    output_tokens_per_s:
      output.trusted === output.fromAiperf ? reportedTokensPerS : perSecond(output.trusted),
    retokenized_tokens_per_s: output.isMiscounted ? reportedTokensPerS : undefined,
    ...latency("time_to_first_token", "ttft"),
    ...latency("inter_token_latency", output.isMiscounted ? "retokenized_tpot" : "tpot"),
    ...latency("inter_chunk_latency", "chunk_gap"),
    ...latency("request_latency", "e2e"),
    reported_goodput_per_s: figureOf(summary, "goodput"),
  };
  return {
    name: caseNameOf(params),
    source: "measured",
    params,
    settings: settingsOf(config),
    deployment: deploymentOf(summary),
    startedAt: dateOf(summary.text("start_time")),
    durationS: durationS ?? 0,
    complete: summary.raw.was_cancelled !== true && summary.raw.is_complete !== false,
    values,
    failures,
    warnings: warningsFrom({
      "uncounted-tokens":
        completed > 0 &&
        output.actual === undefined &&
        "aiperf counted output tokens with its own tokenizer, so TPOT and tokens a second may not be the server's; give it --use-server-token-count",
      "miscounted-tokens":
        output.isMiscounted &&
        `aiperf's tokenizer counted ${output.fromAiperf} output tokens where there were ${output.actual}, so what rests on its count is named retokenized`,
    }),
  };
}

function refuseNewerSchema(summary: Fields): void {
  const schema = summary.text("schema_version");
  if (schema !== undefined && Number.parseInt(schema, 10) > KNOWN_SCHEMA_MAJOR) {
    const message = `${summary.origin} has aiperf's schema ${schema}; upgrade llmkit to read it`;
    throw new ResultError("newer-format", message);
  }
}

/** aiperf stores every figure under `avg`, even a count or a total. */
function figureOf(summary: Fields, key: string): number | undefined {
  return summary.object(key).number("avg");
}

function timeMsOf(summary: Fields, key: string, statistic: LatencyStatistic): number | undefined {
  const metric = summary.object(key);
  const value = metric.number(statistic === "mean" ? "avg" : statistic);
  if (value === undefined) return undefined;
  const msPerUnit = MS_PER_UNIT.get(metric.text("unit") ?? "");
  if (msPerUnit === undefined) throw metric.damaged("unit", "is not a unit of time");
  return value * msPerUnit;
}

/** aiperf leaves the count out when every request failed. */
function completedOf(summary: Fields, failed: number): number {
  const count = summary.object("request_count");
  return failed > 0 ? (count.number("avg") ?? 0) : count.requiredNumber("avg");
}

function usesServerCounts(summary: Fields): boolean {
  return summary.object("input_config").object("endpoint").raw.use_server_token_count === true;
}

/** The server's count if the file has one, and otherwise the count that aiperf planned. */
function inputTokensOf(summary: Fields): { fromServer?: number; planned?: number } {
  const fromUsage = figureOf(summary, "total_usage_prompt_tokens");
  if (fromUsage !== undefined) return { fromServer: fromUsage };
  const total = figureOf(summary, "total_isl");
  return usesServerCounts(summary) ? { fromServer: total } : { planned: total };
}

interface OutputTokens {
  /** The count that aiperf's own figures rest on. By default it comes from aiperf's tokenizer. */
  fromAiperf?: number;
  /** The true count, where the server gave it or the replies were held to a fixed length. */
  actual?: number;
  /** `fromAiperf` is known to be wrong. */
  isMiscounted: boolean;
  /** The count to report: the server's, or else aiperf's unless that is known to be wrong. */
  trusted?: number;
}

function outputTokensOf(summary: Fields, params: Params, completed: number): OutputTokens {
  const fromAiperf = figureOf(summary, "total_osl");
  const fromServer = usesServerCounts(summary)
    ? fromAiperf
    : figureOf(summary, "total_usage_completion_tokens");
  const { ignoreEos, randomOutputLen } = params;
  const fromFixedLength =
    ignoreEos && typeof randomOutputLen === "number" ? randomOutputLen * completed : undefined;
  const actual = fromServer ?? fromFixedLength;
  const isMiscounted =
    fromAiperf !== undefined && actual !== undefined && Math.abs(fromAiperf / actual - 1) > MAX_COUNT_ERROR;
  const trusted = isMiscounted ? fromServer : (fromServer ?? fromAiperf);
  return { fromAiperf, actual, isMiscounted, trusted };
}

function failureOf(group: Fields): FailureGroup {
  const details = group.object("error_details");
  const statusClass = /^([45])\d\d$/.exec(details.text("code") ?? "")?.[1];
  return {
    cause: statusClass ? `http-${statusClass}xx` : "unknown",
    count: group.requiredNumber("count"),
    messages: [details.text("message") ?? details.text("type") ?? ""],
  };
}
