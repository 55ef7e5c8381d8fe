// What the command prints for people: each case, the comparison of several cases, and the plan of a dry run.
import { formatNumber, formatTable, metricFormatter, provenance } from "@llmkit/cli-kit";
import { formatBytes } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import type { PlannedStorageCase, Saturation, StoragePlan, StorageResult } from "@llmkit/storage";
import { traceLines, traceTable } from "./trace-summary.js";

const directions = ["write", "read"] as const;
/** The statistics of SGLang's hf3fs benchmark, in the order in which it prints them. */
const roundStatistics = ["mean", "min", "p25", "p50", "p75", "max"];

export function caseLines(result: Case): string[] {
  const { metrics, repeats, failures = [] } = result;
  const show = metricFormatter(result);
  const measuredDirections = directions.filter((direction) => metrics[`${direction}_gib_per_s`]);

  const lines = ["", `${result.name} (${provenance(result)})`, setupLine(result)];
  if (metrics.test_pages?.value) {
    lines.push(`Test: ${metrics.test_pages.value} pages written, read and compared`);
  }
  if (repeats.length > 1) {
    lines.push(`Counts add up ${repeats.length} repeats; other figures are their median.`);
  }
  for (const direction of measuredDirections) lines.push(...roundLines(result, direction));
  if (measuredDirections.length > 0) {
    const header = ["", "GiB/s", "IOPS", "p50 ms", "p90 ms", "p99 ms", "in flight", "CPU s/GiB"];
    const rows = measuredDirections.map((direction) => directionRow(result, direction));
    lines.push(...formatTable(header, rows));
  }
  if (result.params.workload === "trace") lines.push(...traceLines(result));
  if (metrics.read_bytes && !metrics.read_latency_p50_ms) {
    lines.push("Reads: left out, because they came from memory");
  }
  if (metrics.flush_ms) lines.push(`Flush: ${show("flush_ms", "ms")}`);
  if (metrics.verified_percent) {
    lines.push(`Verified: ${show("verified_percent", "", 0)}% of the timed reads`);
  }
  lines.push(`Corrupt pages: ${metrics.corrupt_pages.value}`);
  for (const { messages } of failures) lines.push(...messages.map((message) => `  ${message}`));
  lines.push(...modelLines(result));
  return lines;
}

function setupLine({ params, settings }: Case): string {
  const parts = [
    `Engine ${settings.engine}`,
    `page cache ${pageCacheState(settings)}`,
    describeFiles(params, Number(settings.sizeBytes)),
  ];
  if (params.readPercent !== undefined) parts.push(`${params.readPercent}% reads`);
  return parts.join(", ");
}

function describeFiles({ layout, files, pageBytes }: Case["params"], sizeBytes: number): string {
  const count = layout === "files" ? sizeBytes / Number(pageBytes) : files;
  return count === undefined
    ? `${formatBytes(sizeBytes)} file`
    : `${formatBytes(sizeBytes)} in ${count} files`;
}

function pageCacheState({ pageCacheBypassed, pageCacheChecked, direct }: Case["settings"]): string {
  if (pageCacheBypassed) return direct ? "bypassed" : "used, and emptied before reading";
  return pageCacheChecked === false ? "not known to be bypassed" : "NOT bypassed";
}

function roundLines({ metrics }: Case, direction: string): string[] {
  const rounds = metrics[`${direction}_rounds`];
  if (!rounds) return [];
  const figures = roundStatistics.map((statistic) => {
    const { value } = metrics[`${direction}_round_${statistic}_gib_per_s`];
    return `${statistic} = ${value.toFixed(2)}`;
  });
  return [`GiB/s of ${rounds.value} ${direction} rounds:`, figures.join(", ")];
}

function directionRow(result: Case, direction: string): string[] {
  const { metrics } = result;
  const show = metricFormatter(result);
  const iopsDecimals = metrics[`${direction}_iops`].value < 100 ? 1 : 0;
  // The mixed workload has one CPU cost for its reads and writes together.
  const ownCpuCost = `${direction}_cpu_s_per_gib`;
  return [
    direction,
    show(`${direction}_gib_per_s`, "", 3),
    show(`${direction}_iops`, "", iopsDecimals),
    show(`${direction}_latency_p50_ms`),
    show(`${direction}_latency_p90_ms`),
    show(`${direction}_latency_p99_ms`),
    show(`${direction}_achieved_depth`, "", 1),
    show(metrics[ownCpuCost] ? ownCpuCost : "cpu_s_per_gib"),
  ];
}

function modelLines(result: Case): string[] {
  const { metrics, params, settings } = result;
  if (!metrics.restored_tokens_per_s) return [];
  const show = metricFormatter(result);
  const paddingBytes = Number(params.pageBytes) - Number(settings.kvBytesPerPage);
  const size = formatBytes(Number(params.pageBytes));
  const parts = settings.partsPerPage
    ? `${size} of keys and ${size} of values, each counted as a page`
    : size;
  let page = `${params.tokensPerPage} ${params.kvDtype} tokens in ${parts}`;
  if (paddingBytes > 0) page += `, of which ${paddingBytes} bytes are padding for direct I/O`;
  const prompt = `${params.promptTokens} tokens (${settings.promptPages} pages)`;
  const promptTime = result.metrics.estimated_prompt_load_ms
    ? `${show("estimated_prompt_load_ms", "ms", 1)} (estimated at that rate)`
    : "left out, since this engine loads a prompt on one thread; --numjobs 1 measures that";
  return [
    `Page: ${page}`,
    `Restored: ${show("restored_tokens_per_s", "tokens/s", 0)} at most, since a server also copies them to the GPU`,
    `Loading a prompt of ${prompt}: ${promptTime}`,
  ];
}

/** The cases side by side, and the depth that each sweep needs. */
export function endLines({ cases, saturation = [] }: StorageResult): string[] {
  if (cases.length < 2) return [];
  if (cases[0].params.workload === "trace") return ["", ...traceTable(cases)];
  const hasTokens = cases.some(({ metrics }) => metrics.restored_tokens_per_s);
  const header = ["case", "source", "write GiB/s", "p50 ms", "read GiB/s", "p50 ms"];
  if (hasTokens) header.push("tokens/s");
  const rows = cases.map((result) => {
    const show = metricFormatter(result);
    const row = [result.name, provenance(result)];
    for (const direction of directions) {
      row.push(show(`${direction}_gib_per_s`, "", 3), show(`${direction}_latency_p50_ms`));
    }
    if (hasTokens) row.push(show("restored_tokens_per_s", "", 0));
    return row;
  });
  const lines = ["", ...formatTable(header, rows, 2)];
  if (saturation.length > 0) lines.push("", ...saturation.map(saturationLine));
  return lines;
}

function saturationLine({ workload, pageBytes, direction, depth, gibPerS, saturated }: Saturation): string {
  const knee = `depth ${depth} (${formatNumber(gibPerS)} GiB/s)`;
  const verdict = saturated
    ? `${knee} saturates the device`
    : `no depth tried saturates the device; ${knee} is near the best`;
  return `${workload}, ${direction}s of ${formatBytes(pageBytes)}: ${verdict}`;
}

export function planLines({ path, fileSystem, freeBytes, cases }: StoragePlan): string[] {
  const facts: string[] = [];
  if (fileSystem) facts.push(fileSystem);
  if (freeBytes !== undefined) facts.push(`${formatBytes(freeBytes)} free`);
  const heading = facts.length > 0 ? `${path} (${facts.join(", ")})` : path;
  return [heading, ...formatTable(["case", "file", "disk", "memory", "each repeat"], cases.map(planRow))];
}

function planRow({
  name,
  sizeBytes,
  diskBytes,
  memoryBytes,
  writtenBytes,
  seconds,
}: PlannedStorageCase): string[] {
  const work =
    writtenBytes === undefined ? `measures up to ${seconds} s` : `writes ${formatBytes(writtenBytes)}`;
  return [name, formatBytes(sizeBytes), formatBytes(diskBytes), formatBytes(memoryBytes), work];
}
