// What a sweep prints for people.
import { formatNumber, formatTable } from "@llmkit/cli-kit";
import type { ProfilePlan, ProfileResult, ProfileSummary } from "@llmkit/profiler";

/** From this many seconds on, a time is shown in minutes. */
const MINUTES_FROM_S = 120;

const LATENCY_COLUMNS = [
  { sweep: "prefill", metric: "ttft_ms", title: "TTFT (ms)" },
  { sweep: "decode", metric: "itl_ms", title: "ITL (ms)" },
];

export function planLines({
  points,
  expectedS,
  maxKvTokens,
  maxContextLength,
  source,
}: ProfilePlan): string[] {
  const rows = points.map(({ kind, isl, osl, concurrency, saved, expectedS }) => {
    const kvTokens = concurrency * (isl + osl);
    return [kind, isl, osl, concurrency, kvTokens, saved ? "saved" : expectedS.toFixed(1)].map(String);
  });
  const capacity = Number.isFinite(maxKvTokens) ? `a KV capacity of ${maxKvTokens} tokens and ` : "";
  const basis = source === "measured" ? ", at 30 ms a token and a prefill of 10,000 tokens/s" : "";
  const time = expectedS < MINUTES_FROM_S ? `${Math.ceil(expectedS)} s` : `${Math.round(expectedS / 60)} min`;
  return [
    ...formatTable(["sweep", "isl", "osl", "concurrency", "KV tokens", "seconds"], rows),
    `${points.length} points, for ${capacity}a context of ${maxContextLength}. About ${time}${basis}.`,
  ];
}

export function resultLines({ cases, profile }: ProfileResult): string[] {
  const { resumed, leaveOneOutError, files } = profile;
  const lines = [...pointTables(cases), ...limitLines(profile)];
  if (resumed > 0) {
    lines.push(
      `${resumed} of ${cases.length} points are from an unfinished run; --fresh measures them again`,
    );
  }
  if (leaveOneOutError !== undefined) lines.push(`Leave-one-out error: ${leaveOneOutError.toFixed(1)}%`);
  return [...lines, ...files.map((file) => `wrote ${file}`)];
}

/** A table for each sweep that has points. */
function pointTables(cases: ProfileResult["cases"]): string[] {
  return LATENCY_COLUMNS.flatMap(({ sweep, metric, title }) => {
    const points = cases.filter(({ params }) => params.sweep === sweep);
    if (points.length === 0) return [];
    const rows = points.map(({ source, params: { isl, osl, concurrency }, metrics, complete }) => {
      const latency = complete ? formatNumber(metrics[metric].value, 2) : "failed";
      const throughput = complete ? formatNumber(metrics.tokens_per_s_per_gpu.value, 0) : "-";
      return [source, isl, osl, concurrency, latency, throughput].map(String);
    });
    return [...formatTable([sweep, "isl", "osl", "concurrency", title, "tokens/s per GPU"], rows), ""];
  });
}

function limitLines({
  maxKvTokens,
  kvLimits,
  maxRunningRequests,
  foundRunningLimit,
}: ProfileSummary): string[] {
  const lines: string[] = [];
  if (maxKvTokens) lines.push(`KV capacity: ${maxKvTokens} tokens`);
  if (kvLimits?.length) {
    const [{ kvTokens, requestTokens }] = kvLimits;
    lines.push(`The KV pool was full at ${kvTokens} tokens, with requests of ${requestTokens}`);
  }
  if (maxRunningRequests) {
    const basis = foundRunningLimit ? "found from the token times" : "as stated";
    lines.push(`Running limit: ${maxRunningRequests} at once, ${basis}`);
  }
  return lines;
}
