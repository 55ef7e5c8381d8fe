import { formatNumber, formatTable, provenance } from "@llmkit/cli-kit";
import type { Case, ResultDocument } from "@llmkit/results";

// With more ranks, the table shows the slow ones and fills up with the first.
const ROWS_SHOWN = 16;

/** The primary metrics of the whole run, and below them each rank's. */
export function caseLines(result: Case): string[] {
  const all = Object.entries(result.metrics);
  const primary = all.filter(([, metric]) => metric.primary);
  const shown = primary.length > 0 ? primary : all;
  const cells = (read: (name: string) => unknown): string[] =>
    shown.map(([name, { overRepeats }]) => {
      const value = read(name);
      return formatNumber(typeof value === "number" ? value : undefined, overRepeats === "sum" ? 0 : 2);
    });
  const ranks = primary.length > 0 ? (result.tables?.ranks ?? []) : [];
  const picked = new Set(ranks.toSorted((a, b) => Number(b.slow) - Number(a.slow)).slice(0, ROWS_SHOWN));
  const rows = ranks
    .filter((row) => picked.has(row))
    .map((row) => [
      String(row.rank),
      String(row.host),
      ...cells((name) => row[name]),
      row.slow ? "slow" : "",
    ]);
  const whole = ["all", "", ...cells((name) => result.metrics[name].value), ""];
  const hidden = ranks.length - rows.length;
  return [
    `${result.name} (${provenance(result)})`,
    ...formatTable(["rank", "host", ...shown.map(([name]) => name), ""], [whole, ...rows], 2),
    ...(hidden > 0 ? [`and ${hidden} more ranks, which the result lists`] : []),
    "",
  ];
}

export function runLines({ tool, merge }: ResultDocument): string[] {
  if (!merge) return [`${tool} ran as one process, so there was nothing to join`];
  const hosts = new Set(merge.ranks.map(({ host }) => host)).size;
  return [
    `${tool}: ${merge.ranks.length} of ${merge.worldSize} ranks, on ${hosts} ${hosts === 1 ? "host" : "hosts"}`,
  ];
}
