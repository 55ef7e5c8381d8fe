// The tables of a merged case: a row for each rank, and the rows of the ranks' own tables one after another.
import { sum } from "@llmkit/core";
import type { Case, SlowRank } from "../document.js";
import type { RankCase } from "./types.js";

// A longer table stays in the ranks' own files, so that the result of thousands of ranks stays small.
const MAX_TABLE_ROWS = 10_000;

type Tables = NonNullable<Case["tables"]>;
type TableRow = Tables[string][number];

export function mergeTables(
  parts: readonly RankCase[],
  slowRanks: readonly SlowRank[],
): { tables: Tables; droppedTables: string[] } {
  const slow = new Set(slowRanks.map(({ rank }) => rank));
  const tables: Tables = { ranks: parts.map((part) => rankRow(part, slow.has(part.rank.rank))) };
  const droppedTables: string[] = [];
  for (const name of new Set(parts.flatMap((part) => Object.keys(part.tables ?? {})))) {
    const rowCount = sum(parts.map((part) => part.tables?.[name]?.length));
    if (rowCount > MAX_TABLE_ROWS) droppedTables.push(name);
    else tables[name] ??= parts.flatMap((part) => rowsWithRank(part, name));
  }
  return { tables, droppedTables };
}

/** The row holds the primary metrics, the completed work, and the metrics that have no merged value. */
function rankRow({ rank: { rank, host }, metrics }: RankCase, isSlow: boolean): TableRow {
  const row: TableRow = { rank, host, slow: isSlow };
  for (const [name, { primary, overRanks, value }] of Object.entries(metrics)) {
    if (primary || overRanks === "none" || name === "completed") row[name] = value;
  }
  return row;
}

function rowsWithRank(part: RankCase, tableName: string): TableRow[] {
  const rows = part.tables?.[tableName] ?? [];
  return rows.map((row) => ({ rank: part.rank.rank, ...row }));
}
