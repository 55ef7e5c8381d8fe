// What the command prints. The two "Results" and "Metrics" blocks keep the labels of Expert Kit's Python benchmark.
import { formatNumber, formatTable, metricFormatter, provenance } from "@llmkit/cli-kit";
import { formatBytes, formatRanges } from "@llmkit/core";
import type { PlannedCase, PlannedServer, ServerStats } from "@llmkit/expert";
import type { Case } from "@llmkit/results";
import { decodeLines, loadLines, routingLines } from "./layer-summary.js";

const PRINTED_PERCENTILES = [50, 90, 99];

export function caseLines(result: Case): string[] {
  if (result.tables?.threads) return saturationLines(result);
  if (result.source === "estimated") return decodeLines(result);
  const { metrics, params, settings, repeats } = result;
  const show = metricFormatter(result);
  const repeatLines =
    repeats.length > 1 ? [`Counts add up ${repeats.length} repeats; other figures are their median.`] : [];
  const sizes = [params.hiddenSize, params.intermediateSize].filter(Boolean).join(" x ");
  return [
    "",
    `${result.name}: ${sizes} ${params.weightFormat ?? params.dtype}, ${metrics.peak_concurrency.value} in flight (${provenance(result)})`,
    ...routingLines(result),
    ...backendLines(result),
    ...repeatLines,
    "",
    "Client Benchmark Results:",
    `Total requests: ${metrics.completed.value + metrics.failed_requests.value}`,
    `Total tokens: ${metrics.total_tokens.value}`,
    `Average request time: ${show("latency_mean_ms", "ms")}`,
    ...PRINTED_PERCENTILES.map((p) => `P${p} latency: ${show(`latency_p${p}_ms`, "ms")}`),
    `Throughput: ${show("tokens_per_s", "tokens/sec")}`,
    `Failed requests: ${metrics.failed_requests.value}`,
    settings.verified
      ? `Answers: ${metrics.verified_requests.value} match the float64 reference, ${metrics.wrong_answers.value} wrong`
      : "Answers: not verified",
    ...(metrics.rms_error ? [`RMS error: ${formatError(result)}`] : []),
    ...breakdownLines(result),
    ...loadLines(result),
    ...(metrics.server_requests ? serverLines(result) : []),
  ];
}

function formatError({ metrics }: Case): string {
  return metrics.rms_error?.value.toExponential(1) ?? "-";
}

function saturationLines(result: Case): string[] {
  const show = metricFormatter(result);
  const peak = show("peak_weights_gb_per_s", "GB/s", 1);
  const verdict = result.metrics.saturating_threads
    ? `the fewest compute threads that saturate the memory: ${show("saturating_threads", "", 0)}, of a peak of ${peak}`
    : `no count of compute threads was seen to saturate the memory; the peak is ${peak}`;
  return ["", `${result.name} (${provenance(result)}): ${verdict}`];
}

function backendLines({ settings }: Case): string[] {
  const { backend, kernel, device, computeThreads, merge } = settings;
  const threads = device === "cpu" ? `, compute threads: ${computeThreads}` : "";
  if (backend === undefined) return [];
  return [`Backend: ${backend} (${kernel}) on ${device}${threads}, merge: ${merge ? "on" : "off"}`];
}

function breakdownLines(result: Case): string[] {
  if (!result.metrics.compute_mean_ms) return [];
  const show = metricFormatter(result);
  const parts = ["compute", "queue", "serialization", "transport"];
  return [
    "",
    "Breakdown:",
    `Mean ms: ${parts.map((part) => `${part} ${show(`${part}_mean_ms`)}`).join(", ")}`,
    `Effective batch: ${show("effective_batch", result.tables ? "tokens an expert" : "tokens a pass", 1)}`,
    `While computing: ${show("gflops", "GFLOP/s", 1)}, ${show("weights_gb_per_s", "GB/s of weights", 1)}`,
  ];
}

export function serverLines(result: Case): string[] {
  const show = metricFormatter(result);
  const failed = result.metrics.server_failed_requests.value;
  return [
    "",
    "Server Metrics:",
    `Total requests: ${show("server_requests", "", 0)}`,
    `Total tokens: ${show("server_tokens", "", 0)}`,
    `Average request time: ${show("server_request_mean_ms", "ms")}`,
    `Throughput: ${show("server_tokens_per_s", "tokens/sec")}`,
    ...(failed > 0 ? [`Refused or failed: ${failed}`] : []),
  ];
}

export function statusLine({ requests, tokens, tokensPerSecond = 0, failed }: ServerStats): string {
  const line = `Requests: ${requests}, Tokens: ${tokens}, Tokens/sec: ${formatNumber(tokensPerSecond)}`;
  return failed > 0 ? `${line}, Failed: ${failed}` : line;
}

export function sweepLines(all: readonly Case[]): string[] {
  const cases = all.filter(({ source }) => source === "measured");
  if (cases.length < 2) return [];
  const columns = {
    "tokens/s": "tokens_per_s",
    "p50 ms": "latency_p50_ms",
    "p99 ms": "latency_p99_ms",
    "compute p50 ms": "compute_p50_ms",
    "eff. batch": "effective_batch",
    "GFLOP/s": "gflops",
    "GB/s": "weights_gb_per_s",
  };
  const decodeOf = ({ name }: Case): string => {
    const estimate = all.find((each) => each.name === `${name} decode`);
    return estimate ? metricFormatter(estimate)("decode_tokens_per_s") : "-";
  };
  const hasDecode = all.some(({ metrics }) => metrics.decode_tokens_per_s);
  const rows = cases.map((each) => [
    each.name,
    provenance(each),
    ...Object.values(columns).map((name) => metricFormatter(each)(name)),
    ...(hasDecode ? [decodeOf(each)] : []),
    formatError(each),
    String(each.metrics.failed_requests.value),
  ]);
  const header = [
    "case",
    "source",
    ...Object.keys(columns),
    ...(hasDecode ? ["est. decode tokens/s"] : []),
    "RMS error",
    "failed",
  ];
  return ["", ...formatTable(header, rows, 2)];
}

function describeHolding(planned: PlannedServer | PlannedCase): string {
  const { hiddenSize, intermediateSize, dtype, weightFormat = dtype, layers, experts } = planned;
  const shape = `${hiddenSize} x ${intermediateSize} ${weightFormat}`;
  if (layers.length * experts.length === 1) return `a ${shape} expert`;
  return `experts ${formatRanges(experts)} of layers ${formatRanges(layers)}, each ${shape}`;
}

export function serverPlanLine(planned: PlannedServer): string {
  return `Would serve ${describeHolding(planned)} in about ${formatBytes(planned.memoryBytes)}.`;
}

export function planLines(plan: readonly PlannedCase[]): string[] {
  const rows = plan.map((each) => [
    each.name,
    describeHolding(each),
    String(each.requests),
    formatBytes(each.payloadBytes),
    formatNumber(each.flops / 1e9, 1),
    formatBytes(each.memoryBytes),
  ]);
  return formatTable(["case", "weights", "requests", "payload", "GFLOP", "memory (estimated)"], rows, 2);
}
