import { groupBy } from "@llmkit/core";
import { type Case, type Comparison, gateOutcome, type ResultDocument } from "@llmkit/results";
import { shiftWord } from "./cards/shifts.js";
import { failureCount } from "./cases.js";
import { ReportError } from "./error.js";
import { historiesOf } from "./history/histories.js";
import { type Trend, trendsOf } from "./history/trends.js";
import { digest, type ReportInput, type Run } from "./runs.js";
import { DEPLOYMENT_FACTS, type Setup, SUBJECT_FACTS, setupOf } from "./setup.js";
import { lowEndOf } from "./verdicts.js";
import { oneLine } from "./words.js";

const RUN_COLUMNS = ["file", "tool", "run_id", "started_at", "rank", "world_size", "error"] as const;
const CASE_COLUMNS = ["case", "source", "complete", "failures", "warnings", "params"] as const;
const ROW_COLUMNS = [
  ...["kind", "name", "value", "unit", "better", "primary", "repeats", "min", "max"],
  ...["base", "change", "change_low", "change_high", "verdict", "message"],
] as const;
// It stands last, so that the other columns keep their places.
const SETUP_COLUMNS = ["setup"] as const;
// Half of the longest string that V8 can hold.
const MOST_CHARACTERS = 256 * 2 ** 20;

type Value = string | number | boolean | undefined;
type Fields<Columns extends readonly string[]> = Partial<Record<Columns[number], Value>>;

/** Rows that share a case. */
interface Rows {
  about: Fields<typeof CASE_COLUMNS> & Fields<typeof SETUP_COLUMNS>;
  rows: Fields<typeof ROW_COLUMNS>[];
}

/** One row for each metric of each case, each change, each problem, each warning and each trend. */
export async function toCsv(inputs: AsyncIterable<ReportInput>): Promise<string> {
  const chunks = [`${[...RUN_COLUMNS, ...CASE_COLUMNS, ...ROW_COLUMNS, ...SETUP_COLUMNS].join()}\r\n`];
  let length = 0;
  function write(run: Fields<typeof RUN_COLUMNS>, groups: Rows[]): void {
    const start = fields(RUN_COLUMNS, run);
    for (const { about, rows } of groups) {
      const lead = `${start},${fields(CASE_COLUMNS, about)},`;
      const end = `,${fields(SETUP_COLUMNS, about)}\r\n`;
      const lines = rows.map((row) => lead + fields(ROW_COLUMNS, row) + end);
      length += lines.reduce((sum, line) => sum + line.length, 0);
      if (length > MOST_CHARACTERS)
        throw new ReportError(
          "too-large",
          `the CSV passes 256 MiB at ${run.file}; report fewer results at once`,
        );
      chunks.push(lines.join(""));
    }
  }

  const runs: Run[] = [];
  for await (const input of inputs) {
    if ("document" in input) {
      const { document } = input;
      const run = digest(input.label, document);
      runs.push(run);
      write({ ...runFields(run), error: document.error?.code }, contentOf(document, run));
    } else {
      const rows = [{ kind: "problem", message: input.unreadable }];
      write({ file: input.label, error: "unreadable" }, [{ about: {}, rows }]);
    }
  }
  runs.sort((a, b) => a.startedMs - b.startedMs);
  for (const trend of trendsOf(historiesOf(runs).flat(), runs))
    write(runFields(trend.latest.run), [trendRows(trend)]);
  return chunks.join("");
}

function runFields({ label, tool, runId, startedAt, rank, worldSize }: Run): Fields<typeof RUN_COLUMNS> {
  return { file: label, tool, run_id: runId, started_at: startedAt, rank, world_size: worldSize };
}

function contentOf({ cases, warnings, comparison }: ResultDocument, run: Run): Rows[] {
  const groups = [
    ...cases.map((each) => caseRows(each, run)),
    ...(comparison ? changeRows(comparison, run) : answerRows(run)),
    { about: {}, rows: run.problems.map((message) => ({ kind: "problem", message })) },
    ...groupBy(warnings, (warning) => warning.case ?? "").map((same) => ({
      about: { case: same[0].case },
      rows: same.map(({ code, message }) => ({ kind: "warning", name: code, message })),
    })),
  ];
  const isEmpty = groups.every(({ rows }) => rows.length === 0);
  return isEmpty ? [{ about: {}, rows: [{ kind: "empty" }] }] : groups;
}

/** The verdict of a check, and any other tool's answer that is bad. */
function answerRows({ verdict, standing, card }: Run): Rows[] {
  if (verdict === undefined && standing !== "bad-verdict") return [];
  return [{ about: {}, rows: [{ kind: "verdict", verdict: verdict ?? "failed", message: card.title }] }];
}

function trendRows(trend: Trend): Rows {
  const { name, unit, better, latest, now, before, baseline, change, shift, otherWork, differences } = trend;
  const { each } = latest;
  const remarks = [
    each.flaw,
    otherWork?.message,
    shift && shift.runs > 1 && `since ${shift.since.run.label}`,
    ...differences.map(({ text }) => text),
  ];
  const row = {
    kind: "history",
    name,
    value: now,
    unit,
    better,
    repeats: baseline.length,
    base: before,
    change,
    verdict: otherWork ? "different-work" : shift && shiftWord(shift).replaceAll(" ", "-"),
    message: remarks.filter(Boolean).join("; "),
  };
  const about = {
    case: each.case.name,
    source: each.case.source,
    params: JSON.stringify(each.case.params),
    setup: setupText(each.setup),
  };
  return { about, rows: [row] };
}

/** What tells rows with equal params apart. It is on every row, so it leaves out the rest of the settings. */
function setupText(setup: Setup): string {
  return [...SUBJECT_FACTS, ...DEPLOYMENT_FACTS]
    .flatMap((name) => (setup.has(name) && setup.get(name) !== "none" ? `${name}=${setup.get(name)}` : []))
    .join(" ");
}

function caseRows(each: Case, { warnings, machine }: Run): Rows {
  const { name, source, complete, params, metrics } = each;
  const codes = warnings.flatMap((warning) => ((warning.case ?? name) === name ? warning.code : []));
  const rows = Object.entries(metrics).map(([name, { value, unit, better, primary = false, runs }]) => {
    const sorted = runs.toSorted((a, b) => a - b);
    return {
      kind: "metric",
      name,
      value,
      unit,
      better,
      primary,
      repeats: runs.length,
      min: sorted[0],
      max: sorted.at(-1),
    };
  });
  return {
    about: {
      case: name,
      source,
      complete,
      failures: failureCount(each),
      warnings: [...new Set(codes)].join(" "),
      params: JSON.stringify(params),
      setup: setupText(setupOf(each, machine)),
    },
    rows: rows.length > 0 ? rows : [{ kind: "empty" }],
  };
}

function changeRows(comparison: Comparison, { card }: Run): Rows[] {
  const { verdict, cases, base, new: next, unchecked = [] } = comparison;
  const message = `${card.title} · ${next.label} against ${base.label}`;
  return [
    { about: {}, rows: [{ kind: "verdict", name: gateOutcome(comparison), verdict, message }] },
    ...unchecked.map((doubt) => ({
      about: { case: doubt.case },
      rows: [{ kind: "unchecked", name: doubt.code, message: doubt.message }],
    })),
    ...cases.map(({ name, sources, failures, metrics }) => ({
      about: {
        case: name,
        source: sources.base === sources.new ? sources.new : `${sources.base} against ${sources.new}`,
        failures: failures?.new ?? 0,
      },
      rows: metrics.map((metric) => ({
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
    })),
  ];
}

function fields<Columns extends readonly string[]>(columns: Columns, values: Fields<Columns>): string {
  return columns.map((column: Columns[number]) => field(values[column])).join();
}

function field(value: Value): string {
  if (typeof value !== "string") return String(value ?? "");
  if (/^\w[\w./ =-]*$/.test(value)) return value;
  // A spreadsheet runs a cell that starts with one of these. In some locales it also starts a cell at a semicolon.
  const inert = oneLine(value, Infinity).replace(/(^|;)(?=[\s"]*[-=+@－＝＋＠])/g, "$1'");
  return /[",;]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}
