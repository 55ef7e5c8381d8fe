// The text that `llmkit size-kv-cache` prints.
import { formatNumber, formatTable } from "@llmkit/cli-kit";
import { formatBytes } from "@llmkit/core";
import type { KvCacheResult, KvDeployment, KvTier } from "@llmkit/sizing";

const TIER_TITLES: Record<KvTier["name"], string> = { gpu: "GPU pool", host: "Host memory", disk: "Disk" };

const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
const decimals = (count: number) => (value: number) => formatNumber(value, count);

const TIER_ROWS: [title: string, metric: string, format: (value: number) => string][] = [
  ["hits, with the tiers above", "hit_rate", percent],
  ["hits that it adds", "added_hit_rate", percent],
  ["mean TTFT when idle (ms)", "ttft_ms", decimals(0)],
  ["TTFT saved (ms)", "ttft_saved_ms", decimals(0)],
  ["GPUs busy with prefill", "prefill_gpus", decimals(2)],
  ["GPUs saved", "gpus_saved", decimals(2)],
  ["reads (GiB/s)", "needed_read_gib_per_s", decimals(2)],
  ["  in the busiest minute", "peak_read_gib_per_s", decimals(2)],
  ["writes (GiB/s)", "needed_write_gib_per_s", decimals(2)],
  ["  in the busiest minute", "peak_write_gib_per_s", decimals(2)],
  ["share of its speed", "busy_share", percent],
  ["drive writes a day", "drive_writes_per_day", decimals(1)],
  ["loading wins from (tokens)", "break_even_tokens", decimals(0)],
];

export function curveLines({ cases, kvCache }: KvCacheResult): string[] {
  const { model, kvDtype, bytesPerToken, trace, knee, ceiling } = kvCache;
  const rows = cases
    .filter(({ params }) => params.tier === undefined)
    .map(({ params, metrics }) => {
      const bytes = Number(params.capacityBytes);
      return [formatBytes(bytes), String(Math.floor(bytes / bytesPerToken)), percent(metrics.hit_rate.value)];
    });
  const landmarks =
    knee && ceiling
      ? [
          `Knee: ${formatBytes(knee.capacityBytes)} serves ${percent(knee.hitRate)} of the prompt tokens.`,
          `Ceiling: ${formatBytes(ceiling.capacityBytes)} serves ${percent(ceiling.hitRate)}, and no larger cache serves more.`,
        ]
      : ["No prompt repeats a prefix, so no cache gives a hit."];
  const requests = `${trace.requests} ${trace.requests === 1 ? "request" : "requests"}`;
  const seconds = formatNumber(trace.durationS, trace.durationS > 0 && trace.durationS < 1 ? 2 : 0);
  return [
    `${trace.name}: ${requests} in ${seconds} s, with ${trace.promptTokens} prompt tokens in blocks of ${trace.blockTokens}`,
    `${model}: ${formatBytes(bytesPerToken)} of ${kvDtype} KV cache a token`,
    "",
    ...formatTable(["simulated LRU cache", "tokens", "hit rate"], rows),
    "",
    ...landmarks,
  ];
}

export function tierLines({ cases, kvCache: { deployment } }: KvCacheResult): string[] {
  if (!deployment) return [];
  return [
    "",
    ...deploymentLines(deployment),
    "",
    ...tierTable(deployment.tiers, cases),
    "",
    ...verdictLines(deployment.tiers),
  ];
}

function deploymentLines({
  layout,
  replicas,
  isReplicaCountGiven,
  requestRate,
  disk,
}: KvDeployment): string[] {
  const count = `${replicas} ${replicas === 1 ? "replica" : "replicas"}`;
  const lines = [`${count} of ${layout.description}, at ${formatNumber(requestRate, 2)} requests/s`];
  if (!isReplicaCountGiven) {
    lines.push(
      "That is the fewest that keep up with prefill and decode when fully busy. A latency target may need more, which leaves a tier less to add: give the --replicas that `llmkit size` finds.",
    );
  }
  if (replicas * layout.attentionDp > 1) {
    lines.push(
      "Prefix-aware routing is assumed, as in `llmkit size --routing prefix`. Round-robin gets fewer hits.",
    );
  }
  if (disk) {
    const speeds = `reads ${formatBytes(disk.readBytesPerS)}/s and writes ${formatBytes(disk.writeBytesPerS)}/s`;
    lines.push(`One disk ${speeds} (${disk.origin}: ${disk.case}).`);
  }
  return lines;
}

function tierTable(tiers: KvTier[], cases: KvCacheResult["cases"]): string[] {
  const metricsByTier = tiers.map(({ name }) => cases.find(({ params }) => params.tier === name)?.metrics);
  const figureRows = TIER_ROWS.flatMap(([title, metric, format]) => {
    const cells = metricsByTier.map((metrics, index) => {
      const value = metrics?.[metric]?.value;
      if (value !== undefined) return format(value);
      return metric === "break_even_tokens" && tiers[index].verdict ? "never" : "";
    });
    return cells.some(Boolean) ? [[title, ...cells]] : [];
  });
  const header = ["estimated", ...tiers.map(({ name }) => TIER_TITLES[name])];
  const capacityRow = ["capacity", ...tiers.map(({ capacityBytes }) => formatBytes(capacityBytes))];
  return formatTable(header, [capacityRow, ...figureRows]);
}

function verdictLines(tiers: KvTier[]): string[] {
  const lines = tiers.flatMap(({ name, verdict }) => {
    if (!verdict) return [];
    return `${TIER_TITLES[name]}: ${verdict.isWorthHaving ? "worth" : "not worth"} having. ${verdict.reason}`;
  });
  return lines.length > 0 ? lines : ["To judge a tier, give --host-memory, --storage-result or --path."];
}
