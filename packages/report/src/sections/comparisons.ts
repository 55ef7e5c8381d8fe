import type { CaseComparison, Comparison, Difference, MetricComparison, Verdict } from "@llmkit/results";
import { groupBy } from "@llmkit/system";
import type { Block, Cell, Table, Tone } from "../model.js";
import type { FullRun } from "../runs.js";
import type { Headline } from "../tools/headlines.js";
import { counted, figure, labelOf, listed, numberCell, percent, titleOf, valueText } from "../words.js";

// In the order in which they matter.
const verdicts: Record<Verdict, { text: string; tone: Tone; headline: string }> = {
  worse: { text: "worse", tone: "bad", headline: "The new version is worse" },
  "cannot-tell": {
    text: "cannot tell",
    tone: "warn",
    headline: "Cannot tell whether the new version is worse",
  },
  better: { text: "better", tone: "good", headline: "The new version is better" },
  same: { text: "same", tone: "plain", headline: "The new version is the same, within the tolerance" },
};

type Row = { each: CaseComparison; metric: MetricComparison };

function rowsOf({ cases }: Comparison, primary: boolean): Row[] {
  return cases.flatMap((each) =>
    each.metrics.flatMap((metric) => (metric.primary === primary ? { each, metric } : [])),
  );
}

function intervalText({ low, high }: MetricComparison): string | undefined {
  return low === undefined || high === undefined ? undefined : `${percent(low)} to ${percent(high)}`;
}

// A label can be a command, so no punctuation touches its end.
const sidesOf = ({ base, new: next }: Comparison): string => `Base: ${base.label} · New: ${next.label}`;

export function comparisonHeadline(comparison: Comparison): Headline {
  const { verdict, tolerance, confidence, cases } = comparison;
  const order = Object.keys(verdicts);
  const rows = rowsOf(comparison, true)
    .flatMap(({ each, metric }) =>
      metric.verdict ? { each, metric, ...verdicts[metric.verdict], at: order.indexOf(metric.verdict) } : [],
    )
    .sort((a, b) => a.at - b.at || Math.abs(b.metric.change ?? 0) - Math.abs(a.metric.change ?? 0));
  const counts = groupBy(rows, ({ text }) => text).map((same) => `${same.length} ${same[0].text}`);
  if (cases.some(({ failures }) => failures?.isNew)) counts.unshift("new failures");
  const terms = `Tolerance ${figure(100 * tolerance)}%, confidence ${figure(100 * confidence)}%.`;
  return {
    title: verdicts[verdict].headline,
    tone: verdict === "same" ? "good" : verdicts[verdict].tone,
    note: [sidesOf(comparison), counts.join(", "), terms].filter(Boolean).join(" · "),
    tiles: rows.slice(0, 3).map(({ each, metric, text, tone }) => ({
      label: cases.length > 1 ? `${titleOf(metric.name)}, ${each.name}` : titleOf(metric.name),
      value:
        metric.change === undefined
          ? `${figure(metric.base)} to ${figure(metric.new)}`
          : percent(metric.change),
      ...{ unit: text, tone, note: intervalText(metric) },
    })),
  };
}

export function comparisons({ document: { comparison, tool }, sources }: FullRun): Block[] {
  if (!comparison) return [];
  const { cases, onlyInBase, onlyInNew, environment, tolerance } = comparison;
  const unit = tool === "ab" ? "pair" : "repeat";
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
    changes("Metrics that decide", true),
    {
      ...{ kind: "table", title: "Failures", sources, columns: ["Case", "Verdict", "Base", "New"] },
      rows: cases.flatMap(({ name, failures }): Cell[][] => {
        if (!failures) return [];
        const verdict: Cell = failures.isNew ? { text: "new failures", tone: "bad" } : "not new";
        return [[name, verdict, numberCell(failures.base), numberCell(failures.new)]];
      }),
    },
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
  const { change, low, high, repeats, repeatsNeeded, reason, primary } = metric;
  const verdict = metric.verdict && verdicts[metric.verdict];
  const tone = primary ? verdict?.tone : undefined;
  const { base, new: next } = each.sources;
  return [
    { text: each.name, note: isMixed ? (base === next ? base : `${base} against ${next}`) : undefined },
    labelOf(metric.name, metric),
    {
      text: verdict?.text ?? "",
      tone,
      note: repeatsNeeded ? `needs about ${counted(repeatsNeeded, unit)}` : reason,
    },
    change === undefined
      ? numberCell(undefined)
      : {
          text: percent(change),
          isNumber: true,
          tone,
          note: intervalText(metric),
          interval: { change, low, high, tolerance },
        },
    numberCell(metric.base),
    numberCell(metric.new),
    {
      text: repeats.base === repeats.new ? `${repeats.new}` : `${repeats.base}, ${repeats.new}`,
      isNumber: true,
    },
  ];
}
