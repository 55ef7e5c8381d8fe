// The Cases section: a table of main figures for each kind of case, and then every metric and setting, folded.
import { groupBy } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import { mainMetricNames, mainMetrics, metricsOf, rangeText, sourcesOf, statusCell } from "../cases.js";
import { formatValue, numberCell, titleWithUnit } from "../format.js";
import { getOwn, unique } from "../lists.js";
import type { Cell, Table } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";

/** The folded tables have a column for each case, up to this many. */
const MAX_CASE_COLUMNS = 64;

export function caseTables({ document: { cases } }: DetailedRun): Table[] {
  if (cases.length === 0) return [];
  const kindOf = (each: Case): string => mainMetricNames(each).join();
  // A case that measured nothing has no kind of its own, so it joins the first kind.
  const firstKind = cases.map(kindOf).find((kind) => kind !== "") ?? "";
  const kinds = groupBy(cases, (each) => kindOf(each) || firstKind);
  return [...kinds.map(mainFiguresTable), ...foldedTables(cases)];
}

function mainFiguresTable(cases: Case[]): Table {
  const columns = mainMetrics(cases.find((each) => mainMetrics(each).length > 0) ?? cases[0]);
  const sources = sourcesOf(cases);
  return {
    kind: "table",
    title: "Main figures",
    sources,
    columns: ["Case", "Status", ...columns.map(({ name, metric }) => titleWithUnit(name, metric)), "Repeats"],
    rows: cases.map((each) => [
      { text: each.name, note: sources.length > 1 ? each.source : undefined },
      statusCell(each),
      ...columns.map(({ name }) => {
        const metric = getOwn(each.metrics, name);
        return numberCell(metric?.value, { note: metric && rangeText(metric) });
      }),
      numberCell(each.repeats.length),
    ]),
  };
}

function foldedTables(allCases: Case[]): Table[] {
  const cases = allCases.slice(0, MAX_CASE_COLUMNS);
  const names = cases.map(({ name }) => name);
  const sources = sourcesOf(cases);
  const note =
    cases.length < allCases.length
      ? `The first ${cases.length} of ${allCases.length} cases. The CSV report has them all.`
      : undefined;
  return [
    {
      kind: "table",
      title: "Every metric",
      sources,
      note,
      isFolded: true,
      columns: ["Metric", "Unit", ...names],
      rows: metricRows(cases),
    },
    {
      kind: "table",
      title: "Workload and settings",
      sources,
      note,
      isFolded: true,
      columns: ["Key", "In", ...names],
      rows: [...keyRows(cases, "params"), ...keyRows(cases, "settings")],
    },
  ];
}

function metricRows(cases: Case[]): Cell[][] {
  // The source and the status are aligned as numbers, like the rest of their columns.
  const rows: Cell[][] = [
    ["source", "", ...cases.map(({ source }) => ({ text: source, isNumber: true }))],
    ["status", "", ...cases.map((each) => ({ ...statusCell(each), isNumber: true }))],
  ];
  const units = new Map(cases.flatMap(metricsOf).map(({ name, metric }) => [name, metric.unit]));
  for (const [name, unit] of units) {
    rows.push([name, unit, ...cases.map(({ metrics }) => numberCell(getOwn(metrics, name)?.value))]);
  }
  return rows;
}

function keyRows(cases: Case[], field: "params" | "settings"): Cell[][] {
  const keys = unique(cases.flatMap((each) => Object.keys(each[field])));
  return keys.map((key) => [key, field, ...cases.map((each) => formatValue(key, getOwn(each[field], key)))]);
}
