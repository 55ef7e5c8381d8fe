import { groupBy } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import { leadMetrics, own, rangeText, sourcesOf, statusCell } from "../cases.js";
import type { Cell, Table } from "../model.js";
import type { FullRun } from "../runs.js";
import { labelOf, numberCell, valueText } from "../words.js";

const MOST_COLUMNS = 64;

/** A table for each kind of case, and then every metric and setting, folded. */
export function caseTables({ document: { cases } }: FullRun): Table[] {
  if (cases.length === 0) return [];
  const names = (each: Case): string =>
    leadMetrics(each)
      .map(([name]) => name)
      .join();
  // A case that measured nothing has no kind of its own.
  const commonest = names(cases.find((each) => names(each) !== "") ?? cases[0]);
  const kinds = groupBy(cases, (each) => names(each) || commonest);
  return [...kinds.map(leadTable), ...wideTables(cases)];
}

function leadTable(cases: Case[]): Table {
  const lead = leadMetrics(cases.find((each) => leadMetrics(each).length > 0) ?? cases[0]);
  const sources = sourcesOf(cases);
  return {
    kind: "table",
    title: "Main figures",
    sources,
    columns: ["Case", "Status", ...lead.map((each) => labelOf(...each)), "Repeats"],
    rows: cases.map((each) => [
      { text: each.name, note: sources.length > 1 ? each.source : undefined },
      statusCell(each),
      ...lead.map(([name]) => {
        const metric = own(each.metrics, name);
        return numberCell(metric?.value, { note: metric && rangeText(metric) });
      }),
      numberCell(each.repeats.length),
    ]),
  };
}

function wideTables(all: Case[]): Table[] {
  const cases = all.slice(0, MOST_COLUMNS);
  const common = {
    kind: "table" as const,
    sources: sourcesOf(cases),
    folded: true,
    note:
      all.length > cases.length
        ? `The first ${cases.length} of ${all.length} cases. The CSV report has them all.`
        : undefined,
  };
  const heads = cases.map(({ name }) => name);
  const units = new Map(
    cases.flatMap(({ metrics }) => Object.entries(metrics).map(([name, { unit }]) => [name, unit])),
  );
  const facts = (part: "params" | "settings"): Cell[][] =>
    [...new Set(cases.flatMap((each) => Object.keys(each[part])))].map((key) => [
      key,
      part,
      ...cases.map((each) => valueText(key, own(each[part], key))),
    ]);
  return [
    {
      ...common,
      title: "Every metric",
      columns: ["Metric", "Unit", ...heads],
      rows: [
        ["source", "", ...cases.map(({ source }) => ({ text: source, isNumber: true }))],
        ["status", "", ...cases.map((each) => ({ ...statusCell(each), isNumber: true }))],
        ...[...units].map(([name, unit]) => [
          name,
          unit,
          ...cases.map(({ metrics }) => numberCell(own(metrics, name)?.value)),
        ]),
      ],
    },
    {
      ...common,
      title: "Workload and settings",
      columns: ["Key", "In", ...heads],
      rows: [...facts("params"), ...facts("settings")],
    },
  ];
}
