// The Ranks and workers section shows a case's own tables: the ranks of a merged run, or the workers and experts of
// an MoE layer. Slow ranks come first.
import type { Case } from "@llmkit/results";
import { mainMetrics, type NamedMetric } from "../cases.js";
import { formatFigure, numberCell, titleOf, titleWithUnit } from "../format.js";
import { getOwn, unique } from "../lists.js";
import type { Block, Cell, HintedPoint, Plot, Series, Table } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";

const MAX_UNFOLDED_ROWS = 16;
const MAX_PLOTS = 12;
const MAX_COLUMNS = 32;
/** The numbers in these columns are names, so they are not rounded and get no thousands separator. */
const ID_COLUMNS = ["rank", "worker", "expert", "layer"];

type CaseTableRow = NonNullable<Case["tables"]>[string][number];

export function rankAndWorkerBlocks({ document: { cases } }: DetailedRun): Block[] {
  const hasSlowRank = ({ tables }: Case): boolean => tables?.ranks?.some(isSlow) ?? false;
  const slowFirst = cases.toSorted((a, b) => Number(hasSlowRank(b)) - Number(hasSlowRank(a)));
  const plots = slowFirst.flatMap((each) =>
    mainMetrics(each).flatMap((metric) => rankPlot(each, metric) ?? []),
  );
  const tables = slowFirst.flatMap((each) =>
    Object.entries(each.tables ?? {}).flatMap(([name, rows]) =>
      rows.length > 0 ? caseTable(each, name, rows) : [],
    ),
  );
  return [...plots.slice(0, MAX_PLOTS), ...tables];
}

function isSlow(row: CaseTableRow): boolean {
  return row.slow === true;
}

/** Gives undefined if no rank has the metric. */
function rankPlot(each: Case, named: NamedMetric): Plot | undefined {
  const rows = each.tables?.ranks ?? [];
  const normalPoints = rows.filter((row) => !isSlow(row)).flatMap((row) => rankPoint(row, named) ?? []);
  const slowPoints = rows.filter(isSlow).flatMap((row) => rankPoint(row, named) ?? []);
  const series: Series[] = [];
  if (normalPoints.length > 0) {
    series.push({ name: "ranks", hasDots: true, isScatter: true, lines: [normalPoints] });
  }
  if (slowPoints.length > 0) {
    series.push({ name: "slow", tone: "bad", hasDots: true, isScatter: true, lines: [slowPoints] });
  }
  if (series.length === 0) return undefined;
  return {
    kind: "plot",
    title: `${titleOf(named.name)} by rank, ${each.name}`,
    sources: [each.source],
    x: { label: "Rank", scale: "steps" },
    y: { label: named.metric.unit, scale: "linear" },
    series,
  };
}

function rankPoint(row: CaseTableRow, { name, metric }: NamedMetric): HintedPoint | undefined {
  const value = getOwn(row, name);
  if (typeof row.rank !== "number" || typeof value !== "number") return undefined;
  return {
    x: row.rank,
    y: value,
    label: isSlow(row) ? String(row.host) : undefined,
    hint: `rank ${row.rank} on ${row.host}: ${formatFigure(value)} ${metric.unit}`,
  };
}

function caseTable(each: Case, name: string, rows: CaseTableRow[]): Table {
  const keys = unique(rows.flatMap(Object.keys)).slice(0, MAX_COLUMNS);
  const slowFirst = rows.toSorted((a, b) => Number(isSlow(b)) - Number(isSlow(a)));
  return {
    kind: "table",
    title: `${titleOf(name)} of ${each.name}`,
    sources: [each.source],
    isFolded: rows.length > MAX_UNFOLDED_ROWS || name === "experts",
    columns: keys.map((key) => titleWithUnit(key, { unit: columnUnit(each, key) })),
    rows: slowFirst.map((row) => keys.map((key) => cellOf(key, getOwn(row, key)))),
  };
}

/** A column that is not named after a metric has only its name to tell its unit. */
function columnUnit({ metrics }: Case, key: string): string {
  return getOwn(metrics, key)?.unit ?? (/(Ms|_ms)$/.test(key) ? "ms" : "");
}

function cellOf(key: string, value: CaseTableRow[string] | undefined): Cell {
  if (value === true) return { text: "yes", tone: key === "slow" ? "bad" : undefined };
  if (value === false) return "";
  if (typeof value === "string" || ID_COLUMNS.includes(key)) return String(value ?? "");
  return numberCell(value);
}
