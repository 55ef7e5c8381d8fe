import { formatBytes, formatNumber, formatTable, metricShower, provenance } from "@llmkit/cli-kit";
import type { Case } from "@llmkit/results";
import type { StoragePlan, StorageResult } from "@llmkit/storage";

const directions = ["write", "read"] as const;

export function caseLines(result: Case): string[] {
  const { metrics, params, settings, repeats } = result;
  const show = metricShower(result);
  const ran = directions.filter((way) => metrics[`${way}_gib_per_s`]);
  const otherwise = settings.pageCacheChecked === false ? "not known to be bypassed" : "NOT bypassed";
  const cache = settings.pageCacheBypassed ? "bypassed" : otherwise;
  const omitsReads = metrics.read_bytes && !metrics.read_gib_per_s;
  const reads = params.readPercent === undefined ? "" : `, ${params.readPercent}% reads`;
  const table = formatTable(
    ["", "GiB/s", "IOPS", "p50 ms", "p90 ms", "p99 ms", "in flight", "CPU s/GiB"],
    ran.map((way) => [
      way,
      show(`${way}_gib_per_s`, "", 3),
      show(`${way}_iops`, "", metrics[`${way}_iops`].value < 100 ? 1 : 0),
      ...[50, 90, 99].map((p) => show(`${way}_latency_p${p}_ms`)),
      show(`${way}_achieved_depth`, "", 1),
      show(metrics[`${way}_cpu_s_per_gib`] ? `${way}_cpu_s_per_gib` : "cpu_s_per_gib"),
    ]),
  );
  return [
    "",
    `${result.name} (${provenance(result)})`,
    `Engine ${settings.engine}, page cache ${cache}, ${formatBytes(Number(settings.sizeBytes))} file${reads}`,
    ...(metrics.test_pages?.value
      ? [`Test: ${metrics.test_pages.value} pages written, read and compared`]
      : []),
    ...(repeats.length > 1
      ? [`Counts add up ${repeats.length} repeats; other figures are their median.`]
      : []),
    ...ran.flatMap((way) => roundLines(result, way)),
    ...(ran.length > 0 ? table : []),
    ...(omitsReads ? ["Reads: left out, because they came from memory"] : []),
    ...(metrics.flush_ms ? [`Flush: ${show("flush_ms", "ms")}`] : []),
    ...(metrics.verified_percent ? [`Verified: ${show("verified_percent", "", 0)}% of the timed reads`] : []),
    `Corrupt pages: ${metrics.corrupt_pages.value}`,
    ...(result.failures ?? []).flatMap(({ messages }) => messages.map((message) => `  ${message}`)),
    ...modelLines(result),
  ];
}

function roundLines({ metrics }: Case, way: string): string[] {
  if (!metrics[`${way}_rounds`]) return [];
  const figures = ["mean", "min", "p25", "p50", "p75", "max"].map(
    (name) => `${name} = ${metrics[`${way}_round_${name}_gib_per_s`].value.toFixed(2)}`,
  );
  return [`GiB/s of ${metrics[`${way}_rounds`].value} ${way} rounds:`, figures.join(", ")];
}

function modelLines(result: Case): string[] {
  const { metrics, params, settings } = result;
  if (!metrics.restored_tokens_per_s) return [];
  const show = metricShower(result);
  const padding = Number(params.pageBytes) - Number(settings.kvBytesPerPage);
  const page = `${params.tokensPerPage} ${params.kvDtype} tokens in ${formatBytes(Number(params.pageBytes))}`;
  const prompt = `${params.promptTokens} tokens (${settings.promptPages} pages)`;
  return [
    `Page: ${page}${padding > 0 ? `, of which ${padding} bytes are padding for direct I/O` : ""}`,
    `Restored: ${show("restored_tokens_per_s", "tokens/s", 0)}`,
    `Loading a prompt of ${prompt}: ${show("estimated_prompt_load_ms", "ms", 1)} (estimated at that rate)`,
  ];
}

/** The cases side by side, and the depth that each sweep needs. */
export function endLines({ cases, saturation = [] }: StorageResult): string[] {
  if (cases.length < 2) return [];
  const hasTokens = cases.some(({ metrics }) => metrics.restored_tokens_per_s);
  const rows = cases.map((each) => {
    const show = metricShower(each);
    const rates = directions.flatMap((way) => [
      show(`${way}_gib_per_s`, "", 3),
      show(`${way}_latency_p50_ms`),
    ]);
    return [
      each.name,
      provenance(each),
      ...rates,
      ...(hasTokens ? [show("restored_tokens_per_s", "", 0)] : []),
    ];
  });
  const header = [
    "case",
    "source",
    "write GiB/s",
    "p50 ms",
    "read GiB/s",
    "p50 ms",
    ...(hasTokens ? ["tokens/s"] : []),
  ];
  const verdicts = saturation.map(({ workload, pageBytes, direction, depth, gibPerS, saturated }) => {
    const at = `depth ${depth} (${formatNumber(gibPerS)} GiB/s)`;
    const verdict = saturated
      ? `${at} saturates the device`
      : `no depth tried saturates the device; ${at} is near the best`;
    return `${workload}, ${direction}s of ${formatBytes(pageBytes)}: ${verdict}`;
  });
  return ["", ...formatTable(header, rows, 2), ...(verdicts.length > 0 ? ["", ...verdicts] : [])];
}

export function planLines({ path, fileSystem, freeBytes, cases }: StoragePlan): string[] {
  const facts = [fileSystem, freeBytes !== undefined && `${formatBytes(freeBytes)} free`]
    .filter(Boolean)
    .join(", ");
  const rows = cases.map(({ name, sizeBytes, diskBytes, memoryBytes, writtenBytes, seconds }) => [
    name,
    ...[sizeBytes, diskBytes, memoryBytes].map(formatBytes),
    writtenBytes === undefined ? `measures up to ${seconds} s` : `writes ${formatBytes(writtenBytes)}`,
  ]);
  return [
    `${path}${facts && ` (${facts})`}`,
    ...formatTable(["case", "file", "disk", "memory", "each repeat"], rows),
  ];
}
