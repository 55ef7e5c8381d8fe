// Recorded routing as text: JSON, or a table whose cells are separated by a delimiter or by spaces.
// A table may have a header, which is found by the names of its experts' columns. Without one, every cell is an id.
import {
  CsvError,
  type CsvRecord,
  csvDialect,
  csvRecords,
  EMPTY_CSV_LINE,
  isObject,
  type LeftOutRows,
} from "@llmkit/core";
import type { Layout } from "@llmkit/expert-compute";
import { layerPositions, type RoutingRow, tokenPlace } from "./routing-row.js";

/** Matches numbered columns such as `e0`, `expert_1` and `topk_ids_2`, and columns of lists such as `experts`. */
const EXPERT_COLUMN =
  /^((e|k|id|top_?k?|slot|experts?)[ _-]?(ids?|idx)?[ _-]?\d+|(experts?|top_?k)[ _-]?(ids?|idx|index)?)$/i;
/** A table with these two columns counts each expert's tokens. */
const ONE_EXPERT_COLUMN = /^expert[ _-]?(id|idx|index)?$/i;
const COUNT_COLUMN = /^(counts?|token[ _-]?count|num[ _-]?tokens)$/i;
/** Such a table may hold several models, and several kinds of text for each. */
const MODEL_COLUMN = /^model([ _-]?name)?$/i;
const DOMAIN_COLUMN = /^(domain|dataset|task)$/i;
/** Where semicolons or tabs separate the cells, a comma is a decimal mark, so the comma is tried after them. */
const DELIMITERS = [";", "\t", ",", "|"];
/** `#N/A` is a spreadsheet's error, not a comment. */
const COMMENT = /^\s*#(?![A-Z]+[/!?])/;
/** Spreadsheets put titles and notes above the header. */
const MAX_TITLE_LINES = 20;
/** How much of a bad line an error quotes. */
const QUOTED_CHARS = 40;

export async function* textRows(
  text: string,
  layout: Layout,
  leftOut: LeftOutRows,
): AsyncGenerator<RoutingRow> {
  const whole = /^\s*\[\s*[[{]/.test(text) ? parseJson(text) : undefined;
  if (Array.isArray(whole)) {
    for (const [token, entry] of whole.entries()) yield* jsonRows(entry, tokenPlace(token), layout);
    return;
  }
  const lines = text.split(/\r\n?|\n/);
  const header = findHeader(lines, layout.topK);
  yield* header ? tableRows(lines, header, layout, leftOut) : bareRows(lines, layout, leftOut);
}

/** Without a header, a line is JSON or nothing but ids, so no cell can hold a delimiter. */
function* bareRows(lines: string[], layout: Layout, leftOut: LeftOutRows): Generator<RoutingRow> {
  for (const [index, text] of lines.entries()) {
    if (EMPTY_CSV_LINE.test(text)) continue;
    const at = linePlace(lines, index + 1);
    if (COMMENT.test(text)) skipComment(text, index + 1, layout, leftOut);
    else if (isJson(text)) yield* jsonRows(parseJson(text.trim()), at, layout);
    else yield { ...at, experts: plainCells(text).map(numberOf) };
  }
}

interface Header {
  /** Counted from 1. */
  line: number;
  /** Undefined where spaces separate the cells. */
  delimiter?: string;
  /** The line's text, without the `#` that NumPy puts before a header. */
  text: string;
}

/** The line above the first row of numbers that names the experts' columns. */
function findHeader(lines: string[], topK: number): Header | undefined {
  let titles = 0;
  for (const [index, line] of lines.entries()) {
    if (EMPTY_CSV_LINE.test(line)) continue;
    // A first column may be named "#".
    const isComment = COMMENT.test(line) && !/^#[,;\t|]/.test(line);
    const text = isComment ? line.replace(/^\s*#\s*/, "") : line;
    const cells = plainCells(text);
    const isRow = isJson(line) || cells.every((cell) => !Number.isNaN(numberOf(cell)));
    if (!isComment) titles++;
    if (!isComment && (isRow || titles > MAX_TITLE_LINES)) return undefined;

    const delimiter = delimiterOf(text);
    const expertColumns = cells.filter((cell) => EXPERT_COLUMN.test(cell)).length;
    // A title or a comment may speak of an expert too, so text that may be prose has to fit the rows.
    let isHeader = expertColumns > 0;
    if (isHeader && isComment) {
      const next = lines.find((each, at) => at > index && !EMPTY_CSV_LINE.test(each)) ?? "";
      isHeader = expertColumns === topK && !isJson(next) && plainCells(next).length === cells.length;
    } else if (isHeader && delimiter === undefined) {
      isHeader = expertColumns === topK || EXPERT_COLUMN.test(cells[cells.length - 1]);
    }
    if (isHeader) return { line: index + 1, delimiter, text };
  }
  return undefined;
}

async function* tableRows(
  lines: string[],
  header: Header,
  layout: Layout,
  leftOut: LeftOutRows,
): AsyncGenerator<RoutingRow> {
  for (const [index, title] of lines.slice(0, header.line - 1).entries()) {
    if (COMMENT.test(title)) {
      skipComment(title, index + 1, layout, leftOut);
    } else if (!EMPTY_CSV_LINE.test(title)) {
      leftOut.add({ line: index + 1 }, `it is above the header on line ${header.line}`);
    }
  }
  let names: string[] | undefined;
  let layerColumn = -1;
  for await (const record of recordsOf(lines, header)) {
    const { line } = record;
    const cells = withoutEmptyEnd(record.cells.map((cell) => cell.trim()));
    if (cells.length === 0) continue;
    if (!names) {
      names = cells;
      layerColumn = layerField(names);
      continue;
    }
    const columns = names;
    if (columns.every((name, i) => cells[i] === name)) {
      leftOut.add({ line }, "it repeats the header");
      continue;
    }
    // Cells beyond the header continue its last column, as under "layer,experts".
    const experts = cells.filter((_, i) => EXPERT_COLUMN.test(columns[i] ?? "expert")).flatMap(idsOf);
    const layer = layerColumn < 0 ? undefined : numberOf(cells[layerColumn] ?? "");
    // A row whose first cell is a token may start with "#", and then still has its numbers.
    const hasNumbers = experts.length > 0 && ![...experts, layer].some(Number.isNaN);
    if (COMMENT.test(lines[line - 1]) && !hasNumbers) skipComment(lines[line - 1], line, layout, leftOut);
    else yield { ...linePlace(lines, line), layer, experts, counted: countedIn(cells, columns) };
  }
}

function countedIn(cells: string[], columns: string[]): RoutingRow["counted"] {
  const columnOf = (name: RegExp): number => columns.findIndex((column) => name.test(column));
  if (columnOf(COUNT_COLUMN) < 0 || columnOf(ONE_EXPERT_COLUMN) < 0) return undefined;
  const cellOf = (name: RegExp): string => cells[columnOf(name)] ?? "";
  return {
    count: countOf(cellOf(COUNT_COLUMN)),
    model: cellOf(MODEL_COLUMN),
    domain: cellOf(DOMAIN_COLUMN),
  };
}

/** The header and what follows it. */
async function* recordsOf(lines: string[], header: Header): AsyncGenerator<CsvRecord> {
  const table = [header.text, ...lines.slice(header.line)];
  if (header.delimiter === undefined) {
    for (const [index, text] of table.entries()) {
      yield { line: header.line + index, cells: text.trim().split(/\s+/) };
    }
    return;
  }
  try {
    const dialect = csvDialect(table, header.delimiter);
    yield* csvRecords([table.join("\n")], { ...dialect, firstLine: header.line });
  } catch (error) {
    throw error instanceof CsvError ? new Error(`line ${error.line}: ${error.message}`) : error;
  }
}

/** A comment with top-k numbers in it may be a row that was commented out, so it is counted as left out. */
function skipComment(text: string, line: number, { topK }: Layout, leftOut: LeftOutRows): void {
  const numbers = text.match(/(?<=^|[#\s,;|"[])\d+(?=$|[\s,;|"\]])/g) ?? [];
  if (numbers.length >= topK) leftOut.add({ line }, "it is a comment");
}

function jsonRows(entry: unknown, at: Pick<RoutingRow, "place" | "where">, layout: Layout): RoutingRow[] {
  const fields = isObject(entry) ? entry : { experts: entry };
  const layerIndex = layerField(Object.keys(fields));
  // A layer of null counts as none.
  const layer = Object.values(fields)[layerIndex] ?? undefined;
  const experts = fields.experts ?? fields.expert_ids ?? fields.topk_ids;
  if (!Array.isArray(experts) || !Array.isArray(experts[0])) return [{ ...at, layer, experts }];
  // A list of lists is one layer's tokens if the row names a layer, and otherwise one token's layers.
  if (layer !== undefined) return experts.map((ids) => ({ ...at, layer, experts: ids }));
  return layerPositions(experts.length, layout).map((each) => ({
    ...at,
    layer: each.layer,
    experts: experts[each.position],
  }));
}

/** Any name that may mean the layer counts, since ignoring it would mix the layers' tokens. */
function layerField(names: readonly string[]): number {
  const usual = names.findIndex((name) => /^layer[ _-]?(id|idx|index)?$/i.test(name));
  return usual >= 0 ? usual : names.findIndex((name) => /^(moe[ _-]?)?layer/i.test(name));
}

function linePlace(lines: string[], line: number): Pick<RoutingRow, "place" | "where"> {
  return { place: { line }, where: `line ${line} (${lines[line - 1].trim().slice(0, QUOTED_CHARS)})` };
}

function delimiterOf(line: string): string | undefined {
  return DELIMITERS.find((delimiter) => line.includes(delimiter));
}

/** The cells of a line of numbers or of column names. */
function plainCells(line: string): string[] {
  const text = line.replaceAll('"', "").trim();
  return withoutEmptyEnd(text.split(delimiterOf(text) ?? /\s+/).map((cell) => cell.trim()));
}

function withoutEmptyEnd(cells: string[]): string[] {
  return cells.slice(0, cells.findLastIndex((cell) => cell !== "") + 1);
}

/** One id, or a list of them in one cell, as pandas writes it. */
function idsOf(cell: string): number[] {
  const list = /^\[(.*)\]$/.exec(cell)?.[1].trim();
  return (list?.split(/[\s,]+/) ?? [cell]).map(numberOf);
}

/** A count is whole, so any mark before a group of three digits separates thousands. */
function countOf(cell: string): number {
  const isGrouped = /^\d{1,3}([,.'\s]\d{3})+$/.test(cell);
  return numberOf(isGrouped ? cell.replace(/\D/g, "") : cell);
}

function numberOf(cell: string): number {
  return /^-?\d+(\.\d*)?(e\+\d+)?$/i.test(cell) ? Number(cell) : Number.NaN;
}

function isJson(line: string): boolean {
  return /^\s*[[{]/.test(line);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
