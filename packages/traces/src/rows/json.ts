// Reads JSON rows from a file of any size. A scan of quotes and brackets finds where each value ends, and
// JSON.parse reads that value alone.
import { messageOf } from "@llmkit/core";
import { quoteLongHashes } from "./long-hashes.js";
import {
  badFile,
  badRow,
  type DatasetRow,
  MAX_ROW_CHARS,
  quote,
  type RowLocation,
  rowTooLong,
} from "./row.js";

const LINE_FEED = "\n".charCodeAt(0);
const QUOTE = '"'.charCodeAt(0);
const BACKSLASH = "\\".charCodeAt(0);
const OPEN_LIST = "[".charCodeAt(0);
const CLOSE_LIST = "]".charCodeAt(0);
const OPEN_OBJECT = "{".charCodeAt(0);
const CLOSE_OBJECT = "}".charCodeAt(0);

/** An error looks this far ahead for text to quote. */
const EXCERPT_CHARS = 50;

/** The values of JSONL, of a JSON array or of indented objects in a row, holding only one at a time. */
export async function* jsonRows(
  path: string,
  texts: AsyncIterable<string>,
  maxRowChars = MAX_ROW_CHARS,
): AsyncGenerator<DatasetRow> {
  const splitter = new Splitter(path, maxRowChars);
  for await (const text of texts) {
    splitter.feed(text);
    for (let row = splitter.next(); row; row = splitter.next()) yield row;
  }
  splitter.finish();
}

class Splitter {
  readonly #path: string;
  readonly #maxRowChars: number;
  #text = "";
  #at = 0;
  #line = 1;
  #inArray = false;
  #items = 0;
  /** Where the unfinished row starts, and its text from earlier pieces. */
  #place: RowLocation | undefined;
  #earlier = "";
  #depth = 0;
  #inString = false;
  /** Whether the last piece ended with a backslash, which escapes the first character of the next. */
  #escaped = false;

  constructor(path: string, maxRowChars: number) {
    this.#path = path;
    this.#maxRowChars = maxRowChars;
  }

  feed(text: string): void {
    this.#text = text;
    this.#at = 0;
  }

  /** The next row that ends in the text fed last. */
  next(): DatasetRow | undefined {
    this.#place ??= this.#findStart();
    const place = this.#place;
    if (!place) return undefined;
    const start = this.#at;
    const ended = this.#findEnd(place);
    const source = this.#earlier + this.#text.slice(start, this.#at);
    if (source.length > this.#maxRowChars) throw badRow(place, rowTooLong(this.#maxRowChars));
    this.#earlier = ended ? "" : source;
    if (!ended) return undefined;
    this.#place = undefined;
    return {
      path: place.path,
      line: place.line,
      item: place.item,
      value: parse(source, place),
      chars: source.length,
    };
  }

  finish(): void {
    if (this.#place) throw badRow(this.#place, "the row is cut short, or has a bracket that is never closed");
    if (this.#inArray) throw badFile(this.#path, `the JSON array is cut short after item ${this.#items}`);
  }

  /** Moves past blanks, commas and the brackets of an enclosing array, to the start of the next row. */
  #findStart(): RowLocation | undefined {
    for (; this.#at < this.#text.length; this.#at++) {
      const char = this.#text[this.#at];
      if (char === "{" || char === '"') {
        if (this.#inArray) this.#items++;
        return { path: this.#path, line: this.#line, item: this.#inArray ? this.#items : undefined };
      }
      if (char === "\n") {
        this.#line++;
      } else if (char === (this.#inArray ? "]" : "[")) {
        this.#inArray = !this.#inArray;
      } else if (!/[\s,]/.test(char)) {
        // `\s` also covers the byte-order mark that joining two files leaves in the middle.
        const found = this.#text.slice(this.#at, this.#at + EXCERPT_CHARS).split("\n")[0];
        throw badRow({ path: this.#path, line: this.#line }, `expected a JSON object, got ${quote(found)}`);
      }
    }
    return undefined;
  }

  /** Moves to the row's end and returns true, or to the end of the piece and returns false. */
  #findEnd(place: RowLocation): boolean {
    const text = this.#text;
    let at = this.#at;
    let depth = this.#depth;
    let inString = this.#inString;
    let ended = false;
    if (this.#escaped) at++;
    while (at < text.length && !ended) {
      const code = text.charCodeAt(at++);
      if (code === QUOTE) {
        inString = !inString;
        ended = !inString && depth === 0;
      } else if (code === LINE_FEED) {
        if (inString) throw badRow(place, "not valid JSON (a quote is not closed on its line)");
        this.#line++;
      } else if (inString) {
        if (code === BACKSLASH) at++;
      } else if (code === OPEN_OBJECT || code === OPEN_LIST) {
        depth++;
      } else if (code === CLOSE_OBJECT || code === CLOSE_LIST) {
        depth--;
        ended = depth === 0;
      }
    }
    this.#escaped = at > text.length;
    this.#at = Math.min(at, text.length);
    this.#depth = depth;
    this.#inString = inString;
    return ended;
  }
}

function parse(source: string, place: RowLocation): unknown {
  try {
    return JSON.parse(quoteLongHashes(source));
  } catch (error) {
    // V8 goes on to quote the text, which may be private and may span lines.
    const [reason] = messageOf(error).split(/, (?:\.\.\.)?"| in JSON|\n/);
    throw badRow(place, `not valid JSON (${reason})`);
  }
}
