// The CSV report: one row for each metric of each case, each change, each problem, each warning and each trend.
// docs/report.md describes the kinds of row.
import { groupBy } from "@llmkit/core";
import {
  type Case,
  type CaseComparison,
  type Comparison,
  gateOutcome,
  type ResultDocument,
} from "@llmkit/results";
import { shiftWord } from "./cards/shifts.js";
import { failureCount, metricsOf } from "./cases.js";
import { CsvWriter, type RowGroup, type RunFields } from "./csv-writer.js";
import { joinPresent } from "./format.js";
import { historiesOf } from "./history/histories.js";
import { type Trend, trendsOf } from "./history/trends.js";
import { unique } from "./lists.js";
import type { ReportInput, RunSummary } from "./run-types.js";
import { summarizeRun } from "./runs.js";
import { DEPLOYMENT_FACTS, NOT_GIVEN, type Setup, SUBJECT_FACTS, setupOf } from "./setup.js";
import { comparedSources, lowEndOf } from "./verdicts.js";

export async function toCsv(inputs: AsyncIterable<ReportInput>): Promise<string> {
  const writer = new CsvWriter();
  const runs: RunSummary[] = [];
  for await (const input of inputs) {
    if ("document" in input) {
      const { label, document } = input;
      const run = summarizeRun(label, document);
      runs.push(run);
      writer.write({ ...runFields(run), error: document.error?.code }, runRows(document, run));
    } else {
      const rows = [{ kind: "problem", message: input.unreadable }];
      writer.write({ file: input.label, error: "unreadable" }, [{ rows }]);
    }
  }
  runs.sort((a, b) => a.startedMs - b.startedMs);
  for (const trend of trendsOf(historiesOf(runs).flat(), runs)) {
    writer.write(runFields(trend.latest.run), [trendRows(trend)]);
  }
  return writer.text();
}

function runFields({ label, tool, runId, startedAt, rank, worldSize }: RunSummary): RunFields {
  return { file: label, tool, run_id: runId, started_at: startedAt, rank, world_size: worldSize };
}

function runRows({ cases, warnings, comparison }: ResultDocument, run: RunSummary): RowGroup[] {
  const warningRows = groupBy(warnings, (warning) => warning.case ?? "").map((sameCase) => ({
    caseFields: { case: sameCase[0].case },
    rows: sameCase.map(({ code, message }) => ({ kind: "warning", name: code, message })),
  }));
  const groups = [
    ...cases.map((each) => metricRows(each, run)),
    ...(comparison ? comparisonRows(comparison, run) : verdictRows(run)),
    { rows: run.problems.map((message) => ({ kind: "problem", message })) },
    ...warningRows,
  ];
  const isEmpty = groups.every(({ rows }) => rows.length === 0);
  return isEmpty ? [{ rows: [{ kind: "empty" }] }] : groups;
}

function metricRows(each: Case, { warnings, machine }: RunSummary): RowGroup {
  const ownWarnings = warnings.filter((warning) => (warning.case ?? each.name) === each.name);
  const rows = metricsOf(each).map(({ name, metric }) => {
    const sorted = metric.runs.toSorted((a, b) => a - b);
    return {
      kind: "metric",
      name,
      value: metric.value,
      unit: metric.unit,
      better: metric.better,
      primary: metric.primary ?? false,
      repeats: sorted.length,
      min: sorted[0],
      max: sorted.at(-1),
    };
  });
  return {
    caseFields: {
      case: each.name,
      source: each.source,
      complete: each.complete,
      failures: failureCount(each),
      warnings: unique(ownWarnings.map(({ code }) => code)).join(" "),
      params: JSON.stringify(each.params),
      setup: setupText(setupOf(each, machine)),
    },
    rows: rows.length > 0 ? rows : [{ kind: "empty" }],
  };
}

/** A capture check always has a verdict row. Any other tool has one if its answer is bad. */
function verdictRows({ verdict, status, card }: RunSummary): RowGroup[] {
  if (verdict === undefined && status !== "bad-verdict") return [];
  return [{ rows: [{ kind: "verdict", verdict: verdict ?? "failed", message: card.title }] }];
}

function comparisonRows(comparison: Comparison, { card }: RunSummary): RowGroup[] {
  const { verdict, cases, unchecked = [] } = comparison;
  const message = `${card.title} · ${comparison.new.label} against ${comparison.base.label}`;
  return [
    { rows: [{ kind: "verdict", name: gateOutcome(comparison), verdict, message }] },
    ...unchecked.map((doubt) => ({
      caseFields: { case: doubt.case },
      rows: [{ kind: "unchecked", name: doubt.code, message: doubt.message }],
    })),
    ...cases.map(changeRows),
  ];
}

function changeRows(compared: CaseComparison): RowGroup {
  return {
    caseFields: {
      case: compared.name,
      source: comparedSources(compared),
      failures: compared.failures?.new ?? 0,
    },
    rows: compared.metrics.map((metric) => ({
      kind: "change",
      name: metric.name,
      value: metric.new,
      unit: metric.unit,
      better: metric.better,
      primary: metric.primary,
      repeats: metric.repeats.new,
      base: metric.base,
      change: metric.change,
      change_low: lowEndOf(metric),
      change_high: metric.high,
      verdict: metric.verdict,
      message: metric.reason,
    })),
  };
}

function trendRows(trend: Trend): RowGroup {
  const { shift, otherWork } = trend;
  const { summary } = trend.latest;
  const remarks = [
    summary.flaw,
    otherWork?.message,
    shift !== undefined && shift.runs > 1 && `since ${shift.since.run.label}`,
    ...trend.setupChanges.map(({ text }) => text),
  ];
  const row = {
    kind: "history",
    name: trend.name,
    value: trend.now,
    unit: trend.unit,
    better: trend.better,
    repeats: trend.baseline.length,
    base: trend.before,
    change: trend.change,
    verdict: otherWork ? "different-work" : shift && shiftWord(shift).replaceAll(" ", "-"),
    message: joinPresent(remarks, "; "),
  };
  const caseFields = {
    case: summary.case.name,
    source: summary.case.source,
    params: JSON.stringify(summary.case.params),
    setup: setupText(summary.setup),
  };
  return { caseFields, rows: [row] };
}

/** Gives what tells rows with equal params apart. It is on every row, so it leaves out the rest of the settings. */
function setupText(setup: Setup): string {
  const names = [...SUBJECT_FACTS, ...DEPLOYMENT_FACTS].filter(
    (name) => setup.has(name) && setup.get(name) !== NOT_GIVEN,
  );
  return names.map((name) => `${name}=${setup.get(name)}`).join(" ");
}
