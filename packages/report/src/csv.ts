import type { Case, Comparison, ResultDocument, Warning } from "@llmkit/results";
import { groupBy } from "@llmkit/system";
import { failureCount } from "./cases.js";
import { ReportError } from "./error.js";
import { problemsOf } from "./problems.js";
import type { ReportInput } from "./runs.js";
import { oneLine } from "./words.js";

const RUN_COLUMNS = ["file", "tool", "run_id", "started_at", "rank", "world_size", "error"] as const;
const CASE_COLUMNS = ["case", "source", "complete", "failures", "warnings", "params"] as const;
const ROW_COLUMNS = [
  ...["kind", "name", "value", "unit", "better", "primary", "repeats", "min", "max"],
  ...["base", "change", "change_low", "change_high", "verdict", "message"],
] as const;
// Half of the longest string that V8 can hold.
const MOST_CHARACTERS = 256 * 2 ** 20;

type Value = string | number | boolean | undefined;
type Fields<Columns extends readonly string[]> = Partial<Record<Columns[number], Value>>;

/** Rows that share a case. */
interface Rows {
  about: Fields<typeof CASE_COLUMNS>;
  rows: Fields<typeof ROW_COLUMNS>[];
}

/** One row for each metric of each case, each change, each problem and each warning. */
export async function toCsv(inputs: AsyncIterable<ReportInput>): Promise<string> {
  const chunks = [`${[...RUN_COLUMNS, ...CASE_COLUMNS, ...ROW_COLUMNS].join()}\r\n`];
  let length = 0;
  for await (const input of inputs) {
    const { run, groups } =
      "document" in input
        ? contentOf(input.document)
        : {
            run: { error: "unreadable" },
            groups: [{ about: {}, rows: [{ kind: "problem", message: input.unreadable }] }],
          };
    const start = fields(RUN_COLUMNS, { file: input.label, ...run });
    for (const { about, rows } of groups) {
      const lead = `${start},${fields(CASE_COLUMNS, about)},`;
      const lines = rows.map((row) => `${lead}${fields(ROW_COLUMNS, row)}\r\n`);
      length += lines.reduce((sum, line) => sum + line.length, 0);
      if (length > MOST_CHARACTERS)
        throw new ReportError(
          "too-large",
          `the CSV passes 256 MiB at ${input.label}; report fewer results at once`,
        );
      chunks.push(lines.join(""));
    }
  }
  return chunks.join("");
}

function contentOf(document: ResultDocument): { run: Fields<typeof RUN_COLUMNS>; groups: Rows[] } {
  const { tool, runId, startedAt, rank, worldSize, error, cases, warnings, comparison } = document;
  const groups = [
    ...cases.map((each) => caseRows(each, warnings)),
    ...(comparison ? changeRows(comparison) : []),
    { about: {}, rows: problemsOf(document).map((message) => ({ kind: "problem", message })) },
    ...groupBy(warnings, (warning) => warning.case ?? "").map((same) => ({
      about: { case: same[0].case },
      rows: same.map(({ code, message }) => ({ kind: "warning", name: code, message })),
    })),
  ];
  const isEmpty = groups.every(({ rows }) => rows.length === 0);
  return {
    run: { tool, run_id: runId, started_at: startedAt, rank, world_size: worldSize, error: error?.code },
    groups: isEmpty ? [{ about: {}, rows: [{ kind: "empty" }] }] : groups,
  };
}

function caseRows(each: Case, warnings: Warning[]): Rows {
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
    },
    rows: rows.length > 0 ? rows : [{ kind: "empty" }],
  };
}

function changeRows({ verdict, cases, base, new: next }: Comparison): Rows[] {
  return [
    { about: {}, rows: [{ kind: "verdict", verdict, message: `${next.label} against ${base.label}` }] },
    ...cases.map(({ name, sources, failures, metrics }) => ({
      about: {
        case: name,
        source: sources.base === sources.new ? sources.new : `${sources.base} against ${sources.new}`,
        failures: failures?.new ?? 0,
      },
      rows: metrics.map(({ name, unit, better, primary, base, change, verdict, ...rest }) => ({
        ...{
          kind: "change",
          name,
          value: rest.new,
          unit,
          better,
          primary,
          repeats: rest.repeats.new,
          base,
          change,
        },
        ...{ change_low: rest.low, change_high: rest.high, verdict, message: rest.reason },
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
