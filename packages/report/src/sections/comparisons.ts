import { groupBy } from "@llmkit/core";
import {
  type CaseComparison,
  type Comparison,
  countsInVerdict,
  type Difference,
  type MetricComparison,
  regressionLimit,
} from "@llmkit/results";
import type { Block, Cell, Table } from "../model.js";
import type { FullRun } from "../runs.js";
import {
  failureVerdict,
  intervalText,
  lowEndOf,
  repeatUnit,
  sidesOf,
  VERDICTS,
  verdictRank,
} from "../verdicts.js";
import { counted, figure, labelOf, listed, numberCell, percent, titleOf, valueText } from "../words.js";

type Row = { each: CaseComparison; metric: MetricComparison };

/** A noisy metric whose open verdict does not count goes last. */
function rankOf({ metric }: Row): number {
  return verdictRank(metric.primary && !countsInVerdict(metric) ? {} : metric);
}

/** Regressions come first, since a long table scrolls. */
function rowsOf({ cases }: Comparison, primary: boolean): Row[] {
  return cases
    .flatMap((each) => each.metrics.flatMap((metric) => (metric.primary === primary ? { each, metric } : [])))
    .sort((a, b) => rankOf(a) - rankOf(b));
}

export function comparisons({ document: { comparison, tool }, sources }: FullRun): Block[] {
  if (!comparison) return [];
  const { cases, onlyInBase, onlyInNew, environment, tolerance } = comparison;
  const unit = repeatUnit(tool);
  const changes = (title: string, primary: boolean): Table => ({
    ...{ kind: "table", title, sources, folded: !primary },
    note: primary ? sidesOf(comparison) : undefined,
    columns: ["Case", "Metric", "Verdict", "Change", "Base", "New", titleOf(`${unit}s`)],
    rows: rowsOf(comparison, primary).map((row) => changeRow(row, tolerance, unit, sources.length > 1)),
  });
  const settings = groupBy(
    cases.flatMap(({ name, settings }) => settings.map((difference) => ({ name, difference }))),
    ({ difference }) => JSON.stringify(difference),
  );
  const differs = (where: string, { key, base, new: next }: Difference): Cell[] => [
    key,
    valueText(key, base),
    valueText(key, next),
    where,
  ];
  const tables: Table[] = [
    {
      ...{ kind: "table", title: "Failures", sources, columns: ["Case", "Verdict", "Base", "New"] },
      rows: cases.flatMap(({ name, failures }): Cell[][] => {
        if (!failures) return [];
        return [[name, failureVerdict(failures), numberCell(failures.base), numberCell(failures.new)]];
      }),
    },
    {
      kind: "table",
      title: "Different work, so no speed is compared",
      sources,
      columns: ["Case", "Difference"],
      rows: cases.flatMap(({ name, workDifferences = [] }) =>
        workDifferences.map(({ kind, message }): Cell[] => [
          name,
          { text: message, tone: kind === "truncated" ? "bad" : "warn" },
        ]),
      ),
    },
    changes("Metrics that decide", true),
    {
      ...{ kind: "table", title: "What else differs", sources, columns: ["Key", "Base", "New", "In"] },
      rows: [
        ...settings.map((same) =>
          differs(
            same.length === cases.length ? "every case" : listed(same.map(({ name }) => name)),
            same[0].difference,
          ),
        ),
        ...environment.map((difference) => differs("the environment", difference)),
      ],
    },
    changes("Other metrics", false),
  ];
  const alone = Object.entries({ base: onlyInBase, "new version": onlyInNew }).flatMap(
    ([side, names]): Block[] =>
      names.length > 0 ? [{ kind: "note", text: `Only in the ${side}: ${listed(names, 20)}.` }] : [],
  );
  return [...tables.filter(({ rows }) => rows.length > 0), ...alone];
}

function changeRow({ each, metric }: Row, tolerance: number, unit: string, isMixed: boolean): Cell[] {
  const { change, high, repeats } = metric;
  const verdict = metric.verdict && VERDICTS[metric.verdict];
  const tone = countsInVerdict(metric) ? verdict?.tone : undefined;
  const { base, new: next } = each.sources;
  return [
    { text: each.name, note: isMixed ? (base === next ? base : `${base} against ${next}`) : undefined },
    labelOf(metric.name, metric),
    {
      text: verdict?.text ?? "",
      tone,
      note: openNote(metric, tolerance, unit),
    },
    change === undefined
      ? numberCell(undefined)
      : {
          text: percent(change),
          isNumber: true,
          tone,
          note: intervalText(metric),
          interval: { change, low: lowEndOf(metric), high, tolerance },
        },
    numberCell(metric.base),
    numberCell(metric.new),
    {
      text: repeats.base === repeats.new ? `${repeats.new}` : `${repeats.base}, ${repeats.new}`,
      isNumber: true,
    },
  ];
}

/** Why a verdict is open, and what would settle it. */
function openNote(metric: MetricComparison, tolerance: number, unit: string): string | undefined {
  const { unchecked, repeatsToCheck, repeatsNeeded, reason } = metric;
  const needs = (count: number | undefined): string | undefined =>
    count ? `needs about ${counted(count, unit)}` : undefined;
  if (unchecked) {
    const doubt = `${figure(100 * regressionLimit(tolerance))}% worse is not ruled out`;
    return [doubt, needs(repeatsToCheck)].filter(Boolean).join("; ");
  }
  if (metric.primary && !countsInVerdict(metric)) return "too noisy to count";
  return needs(repeatsNeeded) ?? reason;
}
