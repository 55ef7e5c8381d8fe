// The Cases section: a table of main figures for each kind of case, and then every metric and setting, folded.
import { formatBytes, groupBy } from "@llmkit/core";
import type { Case, ResultDocument } from "@llmkit/results";
import { bestWithinLimits } from "../best-case.js";
import { flawOf, mainMetricNames, metricsOf, sourcesOf, statusCell } from "../cases.js";
import { formatShare, formatValue, numberCell, titleWithUnit } from "../format.js";
import { figureNote, keyFiguresOfAny } from "../key-figures.js";
import { keyTitleWithUnit } from "../key-titles.js";
import { goodputShare, limitVerdict } from "../limits.js";
import { getOwn, unique } from "../lists.js";
import type { Cell, Table } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";

/** The folded tables have a column for each case, up to this many. */
const MAX_CASE_COLUMNS = 64;

export function caseTables({ document }: DetailedRun): Table[] {
  const { cases } = document;
  if (cases.length === 0) return [];
  const kindOf = (each: Case): string => mainMetricNames(each).join();
  // A complete case without main metrics, such as a tuning's count of launches, has no figure for this table.
  const tabled = cases.filter((each) => kindOf(each) !== "" || flawOf(each));
  // A case that measured nothing has no kind of its own, so it joins the first kind.
  const firstKind = cases.map(kindOf).find((kind) => kind !== "") ?? "";
  const kinds = groupBy(tabled, (each) => kindOf(each) || firstKind);
  return [...kinds.map((kind) => mainFiguresTable(kind, document)), ...foldedTables(cases)];
}

function mainFiguresTable(cases: Case[], document: ResultDocument): Table {
  const figures = keyFiguresOfAny(cases);
  const sources = sourcesOf(cases);
  const best = bestWithinLimits(document);
  const hasShares = cases.some((each) => goodputShare(each) !== undefined);
  return {
    kind: "table",
    title: "Main figures",
    sources,
    columns: [
      "Case",
      "Status",
      ...figures.map(({ name, metric }) => titleWithUnit(name, metric)),
      ...(hasShares ? ["Requests within the limits"] : []),
      "Repeats",
    ],
    rows: cases.map((each) => [
      { text: each.name, note: sources.length > 1 ? each.source : undefined },
      each === best ? { text: "best within limits", tone: "good" } : limitsCell(each, document),
      ...figures.map(({ name }) => {
        const metric = getOwn(each.metrics, name);
        return numberCell(metric?.value, { note: metric && figureNote(each, metric) });
      }),
      ...(hasShares ? [shareCell(goodputShare(each))] : []),
      numberCell(each.repeats.length),
    ]),
  };
}

/** A case that is held to limits is complete and has no failures, so its verdict takes the place of its status. */
function limitsCell(each: Case, document: ResultDocument): Cell {
  const verdict = limitVerdict(each, document);
  if (!verdict) return statusCell(each);
  if (verdict.isMet) return "within limits";
  return { text: `misses ${verdict.missed.join(", ") || "limits"}`, tone: "warn" };
}

function shareCell(share: number | undefined): Cell {
  return share === undefined ? numberCell(undefined) : { text: formatShare(share), isNumber: true };
}

function foldedTables(allCases: Case[]): Table[] {
  const cases = allCases.slice(0, MAX_CASE_COLUMNS);
  const names = cases.map(({ name }) => name);
  const note =
    cases.length < allCases.length
      ? `The first ${cases.length} of ${allCases.length} cases. The CSV report has them all.`
      : undefined;
  const folded = { kind: "table", sources: sourcesOf(cases), note, isFolded: true } as const;
  const settings = [...settingsOf(cases, "params"), ...settingsOf(cases, "settings")];
  const shared = settings.filter(({ values }) => new Set(values).size === 1);
  const differing = settings.filter((setting) => !shared.includes(setting));
  const tables: Table[] = [
    { ...folded, title: "Every metric", columns: ["Metric", ...names], rows: metricRows(cases) },
    {
      ...folded,
      title: "Workload and settings",
      columns: ["Setting", "In every case"],
      isStacked: true,
      rows: shared.map(({ name, values }) => [name, values[0]]),
    },
    {
      ...folded,
      title: "What differs between the cases",
      columns: ["Setting", ...names],
      rows: differing.map(({ name, values }) => [name, ...values]),
    },
  ];
  return tables.filter(({ rows }) => rows.length > 0);
}

function metricRows(cases: Case[]): Cell[][] {
  // The source and the status are aligned as numbers, like the rest of their columns.
  const rows: Cell[][] = [
    ["Source", ...cases.map(({ source }) => ({ text: source, isNumber: true }))],
    ["Status", ...cases.map((each) => ({ ...statusCell(each), isNumber: true }))],
  ];
  const units = new Map(cases.flatMap(metricsOf).map(({ name, metric }) => [name, metric.unit]));
  for (const [name, unit] of units) {
    const values = cases.map(({ metrics }) => getOwn(metrics, name)?.value);
    // A count of bytes has too many digits for a column, so it is written as a size.
    const isSize = unit === "bytes";
    const cells = values.map((value) =>
      isSize && value !== undefined && value >= 0
        ? { text: formatBytes(value), isNumber: true }
        : numberCell(value),
    );
    // The name is what `llmkit compare --metric` takes.
    rows.push([{ text: titleWithUnit(name, { unit: isSize ? "" : unit }), note: name }, ...cells]);
  }
  return rows;
}

/** Gives each key's name, and its value in each case. */
function settingsOf(cases: Case[], field: "params" | "settings"): { name: Cell; values: string[] }[] {
  const keys = unique(cases.flatMap((each) => Object.keys(each[field])));
  return keys.map((key) => ({
    name: { text: keyTitleWithUnit(key), note: field === "params" ? "workload" : undefined },
    values: cases.map((each) => formatValue(key, getOwn(each[field], key))),
  }));
}
