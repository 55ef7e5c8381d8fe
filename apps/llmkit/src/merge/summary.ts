import { formatNumber, formatTable, provenance } from "@llmkit/cli-kit";
import type { Case, Metric, ResultDocument } from "@llmkit/results";

const MAX_LISTED_RANKS = 16;

type RankRow = NonNullable<Case["tables"]>[string][number];

/** A table of the primary metrics of the whole run, with each rank's below them. */
export function caseLines(merged: Case): string[] {
  const metrics = Object.entries(merged.metrics);
  const primary = metrics.filter(([, metric]) => metric.primary);
  // The ranks' rows hold little but the primary metrics. A case without any shows all of its metrics and no ranks.
  const columns = primary.length > 0 ? primary : metrics;
  const ranks = primary.length > 0 ? (merged.tables?.ranks ?? []) : [];

  const header = ["rank", "host", ...columns.map(([name]) => name), ""];
  const totalRow = ["all", "", ...columns.map(([, metric]) => formatCell(metric.value, metric)), ""];
  const rankRows = ranksToList(ranks).map((row) => [
    String(row.rank),
    String(row.host),
    ...columns.map(([name, metric]) => formatCell(row[name], metric)),
    row.slow ? "slow" : "",
  ]);

  const lines = [
    `${merged.name} (${provenance(merged)})`,
    ...formatTable(header, [totalRow, ...rankRows], 2),
  ];
  const hiddenCount = ranks.length - rankRows.length;
  if (hiddenCount > 0) lines.push(`and ${hiddenCount} more ranks, which the result lists`);
  return [...lines, ""];
}

/** The slow ranks, and then the first of the others while there is room. They keep their order. */
function ranksToList(ranks: readonly RankRow[]): RankRow[] {
  const slowFirst = [...ranks.filter((row) => row.slow), ...ranks.filter((row) => !row.slow)];
  const listed = new Set(slowFirst.slice(0, MAX_LISTED_RANKS));
  return ranks.filter((row) => listed.has(row));
}

function formatCell(value: unknown, { overRepeats }: Metric): string {
  const decimals = overRepeats === "sum" ? 0 : 2;
  return formatNumber(typeof value === "number" ? value : undefined, decimals);
}

export function runLines({ tool, merge }: ResultDocument): string[] {
  if (!merge) return [`${tool} ran as one process, so there was nothing to join`];
  const hostCount = new Set(merge.ranks.map(({ host }) => host)).size;
  const noun = hostCount === 1 ? "host" : "hosts";
  return [`${tool}: ${merge.ranks.length} of ${merge.worldSize} ranks, on ${hostCount} ${noun}`];
}
