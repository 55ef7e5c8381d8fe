import { codeOf, messageOf } from "@llmkit/system";
import { parse } from "csv-parse";
import { fieldKey, HEADER_FIELDS } from "./fields.js";
import { badRow, MAX_ROW_CHARS, quote, ROW_TOO_LONG, type Row } from "./row.js";

const DELIMITERS = [",", "\t", ";", "|"];
/** For a single column, whose commas are part of the text. */
const NO_DELIMITER = "\x1f";
/** Spreadsheets put titles, notes or `sep=;` above the header. */
const MAX_TITLE_LINES = 20;

/** The records under the header, which must be within `start`, the first of `texts`. */
export async function* csvRows(
  path: string,
  start: string,
  texts: AsyncIterable<string>,
): AsyncGenerator<Row> {
  const { line: headerLine, delimiter, isSpaced } = findHeader(path, start);
  let names: string[] | undefined;
  let line = headerLine;
  let unfinished = 0;
  const records: string[][] = [];
  const parser = parse({
    delimiter,
    ltrim: isSpaced,
    record_delimiter: "\n",
    relax_quotes: true,
    relax_column_count: true,
    // Taken here and not from the stream, which drops the records that it holds when a later one fails.
    on_record: (record: string[]) => void records.push(record),
  });
  // The write that failed reports it.
  parser.on("error", () => undefined).resume();

  async function* rowsAfter(write: (done: (error?: Error | null) => void) => void): AsyncGenerator<Row> {
    const error = await new Promise<Error | null | undefined>(write);
    for (const cells of records.splice(0)) {
      const text = cells.join("");
      const place = { path, line };
      line += text.split("\n").length;
      unfinished = 0;
      if (text.trim() === "") continue;
      if (!names) {
        names = cells.map((cell) => cell.trim());
        continue;
      }
      const columns = names.length;
      if (cells.slice(columns).some((cell) => cell.trim() !== "")) {
        const fix = `put quotes around text that holds ${quote(delimiter)}`;
        throw badRow(place, `the row has ${cells.length} cells but the header has ${columns}; ${fix}`);
      }
      // Joined files repeat their header.
      if (names.every((name, i) => cells[i]?.trim() === name)) continue;
      const value = Object.fromEntries(names.map((name, i) => [name, cells[i]]));
      yield { ...place, value, chars: text.length + columns };
    }
    if (error) {
      const isOpen = codeOf(error) === "CSV_QUOTE_NOT_CLOSED";
      throw badRow({ path, line }, isOpen ? "a quote is never closed" : messageOf(error));
    }
    if (unfinished > MAX_ROW_CHARS) throw badRow({ path, line }, ROW_TOO_LONG);
  }

  try {
    let skip = start.split("\n", headerLine - 1).reduce((chars, title) => chars + title.length + 1, 0);
    for await (const text of texts) {
      unfinished += text.length;
      yield* rowsAfter((done) => parser.write(text.slice(skip), done));
      skip = 0;
    }
    yield* rowsAfter((done) => parser.end(done));
  } finally {
    parser.destroy();
  }
}

/** The line that names a known column, and the delimiter under which it names the most. */
function findHeader(path: string, start: string): { line: number; delimiter: string; isSpaced: boolean } {
  const lines = start.split("\n");
  const first = lines.findIndex((line) => line.trim() !== "");
  const candidates = lines.slice(first, first + MAX_TITLE_LINES).flatMap((text, index) =>
    [NO_DELIMITER, ...DELIMITERS].flatMap((delimiter) => {
      const cells = text.split(delimiter);
      const known = cells.filter((cell) => HEADER_FIELDS.has(fieldKey(cell))).length;
      const fits = delimiter === NO_DELIMITER ? !DELIMITERS.some((d) => text.includes(d)) : cells.length > 1;
      // Whoever types a space after the commas in the header does so in the rows.
      const isSpaced = delimiter !== "\t" && text.includes(`${delimiter} `);
      return known > 0 && fits ? [{ line: first + index + 1, delimiter, isSpaced, known }] : [];
    }),
  );
  const [header] = candidates.sort((a, b) => a.line - b.line || b.known - a.known);
  if (header) return header;
  throw badRow(
    { path, line: first + 1 },
    `expected JSON, or a CSV header with a column such as prompt, text or input, got ${quote(lines[first])}`,
  );
}
