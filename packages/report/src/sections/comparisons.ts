// The Comparisons section: a comparison's failures, its differences in work and settings, and each metric's change.
import { groupBy } from "@llmkit/core";
import {
  type Comparison,
  countsInVerdict,
  type Difference,
  type MetricComparison,
  regressionLimit,
} from "@llmkit/results";
import {
  formatChange,
  formatCount,
  formatFigure,
  formatList,
  formatValue,
  joinPresent,
  numberCell,
  titleOf,
  titleWithUnit,
} from "../format.js";
import { keyTitleWithUnit } from "../key-titles.js";
import type { Block, Cell, Table, Tone } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";
import {
  type ComparedMetric,
  comparedMetricsOf,
  comparedSources,
  failureVerdict,
  intervalText,
  lowEndOf,
  repeatNoun,
  sidesText,
  VERDICTS,
  verdictRank,
} from "../verdicts.js";

const MAX_NAMED_UNMATCHED_CASES = 20;

interface ComparisonContext {
  comparison: Comparison;
  sources: string[];
  /** What the comparison calls a repeat. */
  noun: string;
}

export function comparisonBlocks({ document: { comparison, tool }, sources }: DetailedRun): Block[] {
  if (!comparison) return [];
  const context = { comparison, sources, noun: repeatNoun(tool) };
  const metrics = comparedMetricsOf(comparison);
  const primary = metrics.filter(({ metric }) => metric.primary);
  const others = metrics.filter(({ metric }) => !metric.primary);
  const tables: Table[] = [
    failureTable(context),
    workDifferenceTable(context),
    { ...changeTable("Metrics that decide", primary, context), note: sidesText(comparison, tool) },
    settingDifferenceTable(context),
    { ...changeTable("Other metrics", others, context), isFolded: true },
  ];
  return [
    ...tables.filter(({ rows }) => rows.length > 0).map((table) => ({ ...table, isStacked: true })),
    ...unmatchedNotes("base", comparison.onlyInBase),
    ...unmatchedNotes("new version", comparison.onlyInNew),
  ];
}

function failureTable({ comparison, sources }: ComparisonContext): Table {
  const rows = comparison.cases.flatMap(({ name, failures }): Cell[][] => {
    if (!failures) return [];
    return [[name, failureVerdict(failures), numberCell(failures.base), numberCell(failures.new)]];
  });
  return { kind: "table", title: "Failures", sources, columns: ["Case", "Verdict", "Base", "New"], rows };
}

function workDifferenceTable({ comparison, sources }: ComparisonContext): Table {
  const rows = comparison.cases.flatMap(({ name, workDifferences = [] }) =>
    workDifferences.map(({ kind, message }): Cell[] => [
      name,
      { text: message, tone: kind === "truncated" ? "bad" : "warn" },
    ]),
  );
  return {
    kind: "table",
    title: "Different work, so no speed is compared",
    sources,
    columns: ["Case", "Difference"],
    rows,
  };
}

/** A difference that several cases share gets one row. */
function settingDifferenceTable({ comparison, sources }: ComparisonContext): Table {
  const { cases, environment } = comparison;
  const inCases = cases.flatMap(({ name, settings }) => settings.map((difference) => ({ name, difference })));
  const settingRows = groupBy(inCases, ({ difference }) => JSON.stringify(difference)).map((group) => {
    const where = group.length === cases.length ? "every case" : formatList(group.map(({ name }) => name));
    return differenceRow(group[0].difference, where);
  });
  const environmentRows = environment.map((difference) => differenceRow(difference, "the environment"));
  return {
    kind: "table",
    title: "What else differs",
    sources,
    columns: ["Setting", "Base", "New", "In"],
    rows: [...settingRows, ...environmentRows],
  };
}

function differenceRow(difference: Difference, where: string): Cell[] {
  const { key } = difference;
  return [keyTitleWithUnit(key), formatValue(key, difference.base), formatValue(key, difference.new), where];
}

function unmatchedNotes(side: string, caseNames: string[]): Block[] {
  if (caseNames.length === 0) return [];
  return [
    { kind: "note", text: `Only in the ${side}: ${formatList(caseNames, MAX_NAMED_UNMATCHED_CASES)}.` },
  ];
}

/** Regressions come first, since a long table scrolls. A metric that is too noisy to count comes last. */
function changeTable(title: string, metrics: ComparedMetric[], context: ComparisonContext): Table {
  const rankOf = ({ metric }: ComparedMetric): number =>
    verdictRank(isTooNoisy(metric) ? undefined : metric.verdict);
  return {
    kind: "table",
    title,
    sources: context.sources,
    columns: ["Case", "Metric", "Verdict", "Change", "Base", "New", titleOf(`${context.noun}s`)],
    nameColumns: 2,
    rows: metrics.toSorted((a, b) => rankOf(a) - rankOf(b)).map((each) => changeRow(each, context)),
  };
}

function changeRow(
  { compared, metric }: ComparedMetric,
  { comparison, sources, noun }: ComparisonContext,
): Cell[] {
  const { repeats } = metric;
  const verdict = metric.verdict && VERDICTS[metric.verdict];
  const tone = countsInVerdict(metric) ? verdict?.tone : undefined;
  const repeatsText = repeats.base === repeats.new ? `${repeats.new}` : `${repeats.base}, ${repeats.new}`;
  return [
    { text: compared.name, note: sources.length > 1 ? comparedSources(compared) : undefined },
    titleWithUnit(metric.name, metric),
    { text: verdict?.text ?? "", tone, note: verdictNote(metric, comparison.tolerance, noun) },
    changeCell(metric, comparison.tolerance, tone),
    numberCell(metric.base),
    numberCell(metric.new),
    { text: repeatsText, isNumber: true },
  ];
}

function changeCell(metric: MetricComparison, tolerance: number, tone: Tone | undefined): Cell {
  const { change, high } = metric;
  if (change === undefined) return numberCell(undefined);
  return {
    text: formatChange(change),
    isNumber: true,
    tone,
    note: intervalText(metric),
    interval: { change, low: lowEndOf(metric), high, tolerance },
  };
}

/** Says why a verdict is "cannot tell", and what would settle it. */
function verdictNote(metric: MetricComparison, tolerance: number, noun: string): string | undefined {
  const { unchecked, repeatsToCheck, repeatsNeeded, reason } = metric;
  const needsText = (count: number | undefined): string | undefined =>
    count ? `needs about ${formatCount(count, noun)}` : undefined;
  if (unchecked) {
    const doubt = `${formatFigure(100 * regressionLimit(tolerance))}% worse is not ruled out`;
    return joinPresent([doubt, needsText(repeatsToCheck)], "; ");
  }
  if (isTooNoisy(metric)) return "too noisy to count";
  return needsText(repeatsNeeded) ?? reason;
}

function isTooNoisy(metric: MetricComparison): boolean {
  return metric.primary && !countsInVerdict(metric);
}
