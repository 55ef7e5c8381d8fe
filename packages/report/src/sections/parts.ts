// A case's own tables: the ranks of a merged run, or the workers and experts of a layer.
import type { Case } from "@llmkit/results";
import { leadMetrics, own } from "../cases.js";
import type { Block, Cell, Plot, Table } from "../model.js";
import type { FullRun } from "../runs.js";
import { figure, labelOf, numberCell, titleOf } from "../words.js";

const MOST_OPEN_ROWS = 16;
const MOST_PLOTS = 12;
const MOST_COLUMNS = 32;
const NUMBERED = ["rank", "worker", "expert", "layer"];

type Row = NonNullable<Case["tables"]>[string][number];

export function parts({ document: { cases } }: FullRun): Block[] {
  const hasSlow = ({ tables }: Case): number =>
    Number(tables?.ranks?.some(({ slow }) => slow === true) ?? false);
  const slowFirst = cases.toSorted((a, b) => hasSlow(b) - hasSlow(a));
  const tables = slowFirst.flatMap((each) =>
    Object.entries(each.tables ?? {}).flatMap(([name, rows]) =>
      rows.length > 0 ? tableOf(each, name, rows) : [],
    ),
  );
  return [...slowFirst.flatMap(rankPlots).slice(0, MOST_PLOTS), ...tables];
}

function rankPlots(each: Case): Plot[] {
  const rows = each.tables?.ranks ?? [];
  return leadMetrics(each).flatMap(([name, { unit }]): Plot[] => {
    const series = [false, true].map((isSlow) => ({
      ...{
        name: isSlow ? "slow" : "ranks",
        tone: isSlow ? ("bad" as const) : undefined,
        dots: true,
        scattered: true,
      },
      lines: [
        rows.flatMap((row) => {
          const [x, y] = [row.rank, own(row, name)];
          if (typeof x !== "number" || typeof y !== "number" || (row.slow === true) !== isSlow) return [];
          return {
            x,
            y,
            label: isSlow ? String(row.host) : undefined,
            hint: `rank ${x} on ${row.host}: ${figure(y)} ${unit}`,
          };
        }),
      ],
    }));
    if (series.every(({ lines }) => lines[0].length === 0)) return [];
    return [
      {
        ...{ kind: "plot", title: `${titleOf(name)} by rank, ${each.name}`, sources: [each.source] },
        series: series.filter(({ lines }) => lines[0].length > 0),
        x: { label: "Rank", scale: "steps" },
        y: { label: unit, scale: "zero" },
      },
    ];
  });
}

function tableOf(each: Case, name: string, rows: Row[]): Table {
  const keys = [...new Set(rows.flatMap(Object.keys))].slice(0, MOST_COLUMNS);
  const cellOf = (key: string, value: Row[string] | undefined): Cell => {
    if (typeof value === "boolean")
      return value ? { text: "yes", tone: key === "slow" ? "bad" : undefined } : "";
    return typeof value === "string" || NUMBERED.includes(key) ? String(value ?? "") : numberCell(value);
  };
  return {
    ...{ kind: "table", title: `${titleOf(name)} of ${each.name}`, sources: [each.source] },
    folded: rows.length > MOST_OPEN_ROWS || name === "experts",
    columns: keys.map((key) =>
      labelOf(key, own(each.metrics, key) ?? { unit: /(Ms|_ms)$/.test(key) ? "ms" : "" }),
    ),
    rows: rows
      .toSorted((a, b) => Number(b.slow === true) - Number(a.slow === true))
      .map((row) => keys.map((key) => cellOf(key, own(row, key)))),
  };
}
