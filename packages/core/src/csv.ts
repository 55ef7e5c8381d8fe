// The one CSV reader. csv-parse finds the records; this adds their lines, and refuses quotes that merge rows.
import { codeOf, messageOf } from "./error.js";

/** An empty row of a spreadsheet, or the `sep=;` line by which it names its delimiter. */
export const EMPTY_CSV_LINE: RegExp = /^([\s,;|"]*|"?sep=."?\s*)$/;

export interface CsvDialect {
  delimiter: string;
  /** Whether quotes enclose cells. Otherwise they are text like any other. */
  hasQuoting: boolean;
  /** Whether spaces after a delimiter are padding. */
  isSpaced: boolean;
}

export interface CsvRecord {
  cells: string[];
  /** The line on which the record starts. */
  line: number;
}

export interface CsvOptions extends CsvDialect {
  /** The number of the text's first line. Default 1. */
  firstLine?: number;
  /** Bounds the memory that an open quote can take. Default: no limit. */
  maxRecordChars?: number;
}

/** The message is a clause about the record that starts on `line`. */
export class CsvError extends Error {
  override readonly name = "CsvError";
  readonly code: "bad-csv" | "record-too-long";
  readonly line: number;

  constructor(code: CsvError["code"], line: number, message: string) {
    super(message);
    this.code = code;
    this.line = line;
  }
}

/** `lines` are whole lines from the start of a table, its header or first row first. */
export function csvDialect(lines: readonly string[], delimiter: string): CsvDialect {
  return {
    delimiter,
    hasQuoting: !(delimiter === "\t" && isUnquotedTsv(lines)),
    // Whoever types a space after the commas in the first line does so in the rest.
    isSpaced: delimiter !== "\t" && lines[0].includes(`${delimiter} `),
  };
}

/**
 * Spreadsheets quote the cells of a TSV file, and the TSV standard does not.
 * A file is of the second kind if every line is a full row even though one leaves a quote open.
 */
function isUnquotedTsv(lines: readonly string[]): boolean {
  const rows = lines.filter((line) => line.trim() !== "").map((line) => line.split("\t"));
  const leavesQuoteOpen = (cells: string[]): boolean => {
    const start = cells.findIndex((cell) => cell.startsWith('"'));
    return start >= 0 && cells.slice(start).join("").split('"').length % 2 === 0;
  };
  return rows.every((cells) => cells.length === rows[0].length) && rows.some(leavesQuoteOpen);
}

/** Every record of text whose line ends are `\n`, blank records included. */
export async function* csvRecords(
  texts: AsyncIterable<string> | Iterable<string>,
  { delimiter, hasQuoting, isSpaced, firstLine = 1, maxRecordChars = Infinity }: CsvOptions,
): AsyncGenerator<CsvRecord> {
  // Most runs read no CSV, and should not wait for the library to load.
  const { parse } = await import("csv-parse");
  const parsed: ParsedRecord[] = [];
  const parser = parse({
    delimiter,
    quote: hasQuoting,
    ltrim: isSpaced,
    record_delimiter: "\n",
    relax_quotes: true,
    relax_column_count: true,
    raw: true,
    // Taken here and not from the stream, which drops the records that it holds when a later one fails.
    on_record: (record: unknown) => void parsed.push(record as ParsedRecord),
  });
  // The write that failed reports it.
  parser.on("error", () => undefined).resume();
  let line = firstLine;
  let unfinishedChars = 0;

  async function* recordsAfter(
    write: (done: (error?: Error | null) => void) => void,
  ): AsyncGenerator<CsvRecord> {
    const error = await new Promise<Error | null | undefined>(write);
    for (const each of parsed.splice(0)) {
      const lastLine = line + each.record.join("").split("\n").length - 1;
      if (lastLine > line && mergesRows(each, delimiter)) {
        const fix = 'close it, or write a quote that is text as "" inside a quoted cell';
        throw new CsvError("bad-csv", line, `an open quote joins this row to line ${lastLine}; ${fix}`);
      }
      yield { cells: each.record, line };
      line = lastLine + 1;
      unfinishedChars = 0;
    }
    if (error) {
      const isOpen = codeOf(error) === "CSV_QUOTE_NOT_CLOSED";
      throw new CsvError("bad-csv", line, isOpen ? "a quote is never closed" : messageOf(error));
    }
    if (unfinishedChars > maxRecordChars) throw new CsvError("record-too-long", line, "the row is too long");
  }

  try {
    for await (const text of texts) {
      unfinishedChars += text.length;
      yield* recordsAfter((done) => parser.write(text, done));
    }
    yield* recordsAfter((done) => parser.end(done));
  } finally {
    parser.destroy();
  }
}

interface ParsedRecord {
  record: string[];
  /** The record as the file has it. */
  raw: string;
}

const WHOLE_NUMBER = /^\s*\d+\s*$/;

/** Whether a record of several lines is really several rows, the first of which has a stray quote. */
function mergesRows({ record, raw }: ParsedRecord, delimiter: string): boolean {
  const isWellQuoted = (cell: string): boolean => raw.includes(`"${cell.replaceAll('"', '""')}"`);
  if (record.some((cell) => cell.includes("\n") && !isWellQuoted(cell))) return true;

  // A second stray quote can close the first. Then each line has every column, with numbers where they belong.
  const lines = raw.split("\n").filter((line) => line.trim() !== "");
  const rows = lines.map((line) => line.split(delimiter));
  const isNumberInEveryRow = (cell: string, column: number): boolean =>
    WHOLE_NUMBER.test(cell) && rows.every((cells) => WHOLE_NUMBER.test(cells[column]));
  return (
    rows.length > 1 &&
    rows.every((cells) => cells.length === record.length) &&
    record.some(isNumberInEveryRow)
  );
}
