// The columns of the CSV report, and how a value is written in one. csv.ts decides which rows there are.
import { formatBytes, MIB } from "@llmkit/core";
import { ReportError } from "./error.js";
import { oneLine } from "./format.js";

const RUN_COLUMNS = ["file", "tool", "run_id", "started_at", "rank", "world_size", "error"] as const;
const CASE_COLUMNS = ["case", "source", "complete", "failures", "warnings", "params"] as const;
const ROW_COLUMNS = [
  "kind",
  "name",
  "value",
  "unit",
  "better",
  "primary",
  "repeats",
  "min",
  "max",
  "base",
  "change",
  "change_low",
  "change_high",
  "verdict",
  "message",
] as const;
/** This column describes the case too. It stands last, so that the other columns keep their places for readers. */
const SETUP_COLUMNS = ["setup"] as const;

/** This is half of the longest string that V8 can hold. */
const MAX_CHARACTERS = 256 * MIB;
/** Most values need no quotes and no escaping, and this finds them quickly. */
const HARMLESS_TEXT = /^\w[\w./ =-]*$/;
/** A spreadsheet runs a cell that starts with one of these signs. In some locales a semicolon also starts a cell. */
const BEFORE_FORMULA = /(^|;)(?=[\s"]*[-=+@－＝＋＠])/g;

type CsvValue = string | number | boolean | undefined;
type Fields<Columns extends readonly string[]> = Partial<Record<Columns[number], CsvValue>>;

export type RunFields = Fields<typeof RUN_COLUMNS>;

/** Rows that describe the same case. */
export interface RowGroup {
  /** Absent for rows that describe the whole run. */
  caseFields?: Fields<typeof CASE_COLUMNS> & Fields<typeof SETUP_COLUMNS>;
  rows: Fields<typeof ROW_COLUMNS>[];
}

export class CsvWriter {
  readonly #chunks = [`${[...RUN_COLUMNS, ...CASE_COLUMNS, ...ROW_COLUMNS, ...SETUP_COLUMNS].join()}\r\n`];
  #length = 0;

  write(run: RunFields, groups: RowGroup[]): void {
    const runText = formatFields(RUN_COLUMNS, run);
    for (const { caseFields = {}, rows } of groups) {
      const start = `${runText},${formatFields(CASE_COLUMNS, caseFields)},`;
      const end = `,${formatFields(SETUP_COLUMNS, caseFields)}\r\n`;
      const lines = rows.map((row) => start + formatFields(ROW_COLUMNS, row) + end);
      this.#length += lines.reduce((total, line) => total + line.length, 0);
      if (this.#length > MAX_CHARACTERS) {
        const message = `the CSV passes ${formatBytes(MAX_CHARACTERS)} at ${run.file}; report fewer results at once`;
        throw new ReportError("too-large", message);
      }
      this.#chunks.push(lines.join(""));
    }
  }

  text(): string {
    return this.#chunks.join("");
  }
}

function formatFields<Columns extends readonly string[]>(columns: Columns, values: Fields<Columns>): string {
  return columns.map((column: Columns[number]) => formatField(values[column])).join();
}

function formatField(value: CsvValue): string {
  if (typeof value !== "string") return String(value ?? "");
  if (HARMLESS_TEXT.test(value)) return value;
  const text = oneLine(value, Infinity).replace(BEFORE_FORMULA, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
