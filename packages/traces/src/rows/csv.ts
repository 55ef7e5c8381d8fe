// Reads a table whose header names a known field. The header is searched for, and it decides the delimiter.
import { CsvError, csvDialect, csvRecords, EMPTY_CSV_LINE, type LeftOutRows } from "@llmkit/core";
import { fieldKey, HEADER_FIELDS } from "./fields.js";
import { badRow, type DatasetRow, MAX_ROW_CHARS, quote, ROW_TOO_LONG } from "./row.js";

const DELIMITERS = [",", "\t", ";", "|"];
/** For a single column, whose commas are part of the text. */
const NO_DELIMITER = "\x1f";
/** Spreadsheets put titles, notes or `sep=;` above the header. */
const MAX_TITLE_LINES = 20;
/** A table that is copied from a chat or a README ends with this. */
const CODE_FENCE = "```";

export interface Header {
  /** It counts from 1. */
  line: number;
  delimiter: string;
}

export interface CsvFile {
  path: string;
  header: Header;
  /** The whole lines of the first of `texts`, which hold the header. */
  startLines: string[];
  texts: AsyncIterable<string>;
  leftOut?: LeftOutRows;
}

/** The records under the header. */
export async function* csvRows({
  path,
  header,
  startLines,
  texts,
  leftOut,
}: CsvFile): AsyncGenerator<DatasetRow> {
  const titles = startLines.slice(0, header.line - 1);
  for (const [index, title] of titles.entries()) {
    if (EMPTY_CSV_LINE.test(title)) continue;
    leftOut?.add({ line: index + 1 }, `it is above the header on line ${header.line}`);
  }
  const titleChars = titles.reduce((chars, title) => chars + title.length + 1, 0);
  const records = csvRecords(withoutStart(texts, titleChars), {
    ...csvDialect(startLines.slice(titles.length), header.delimiter),
    firstLine: header.line,
    maxRecordChars: MAX_ROW_CHARS,
  });

  let names: string[] | undefined;
  try {
    for await (const { cells, line } of records) {
      const text = cells.join("");
      if (text.trim() === "") continue;
      if (!names) {
        names = cells.map((cell) => cell.trim());
        continue;
      }
      const columns = names.length;
      if (cells.slice(columns).some((cell) => cell.trim() !== "")) {
        const fix = `put quotes around text that holds ${quote(header.delimiter)}`;
        throw badRow(
          { path, line },
          `the row has ${cells.length} cells but the header has ${columns}; ${fix}`,
        );
      }
      // Joined files repeat their header.
      if (names.every((name, i) => cells[i]?.trim() === name)) {
        leftOut?.add({ line }, "it repeats the header");
        continue;
      }
      if (text.trim() === CODE_FENCE) {
        leftOut?.add({ line }, "it closes a Markdown code block");
        continue;
      }
      const value = Object.fromEntries(names.map((name, i) => [name, cells[i]]));
      yield { path, line, value, chars: text.length + columns };
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw badRow({ path, line: error.line }, error.code === "record-too-long" ? ROW_TOO_LONG : error.message);
  }
}

async function* withoutStart(texts: AsyncIterable<string>, chars: number): AsyncGenerator<string> {
  let skip = chars;
  for await (const text of texts) {
    yield text.slice(skip);
    skip = 0;
  }
}

/** The first line that names a known column, and the delimiter under which it names the most. */
export function findHeader(lines: string[]): Header | undefined {
  const first = lines.findIndex((line) => line.trim() !== "");
  for (const [offset, text] of lines.slice(first, first + MAX_TITLE_LINES).entries()) {
    const delimiter = bestDelimiter(text);
    if (delimiter) return { line: first + offset + 1, delimiter };
  }
  return undefined;
}

/** Undefined if the line names no known column under any delimiter. */
function bestDelimiter(line: string): string | undefined {
  const present = DELIMITERS.filter((delimiter) => line.includes(delimiter));
  let best: string | undefined;
  let maxKnown = 0;
  for (const delimiter of present.length > 0 ? present : [NO_DELIMITER]) {
    const known = line.split(delimiter).filter((cell) => HEADER_FIELDS.has(fieldKey(cell))).length;
    if (known > maxKnown) {
      best = delimiter;
      maxKnown = known;
    }
  }
  return best;
}
