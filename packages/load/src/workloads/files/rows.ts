import { jsonRows } from "./json.js";
import { badFile, type Row } from "./row.js";
import { readText } from "./text.js";

/** Enough of a file to tell JSON from CSV, and to hold a CSV header. */
const START_CHARS = 16 * 1024;
const MAX_BLANK_START = 2 ** 20;

/** A dataset's rows, of which there is at least one. The content decides the format; the name does not. */
export async function* readRows(path: string, signal?: AbortSignal): AsyncGenerator<Row> {
  const texts = readText(path, signal);
  try {
    let start = "";
    while (start.trimStart().length < START_CHARS && start.length < MAX_BLANK_START) {
      const piece = await texts.next();
      if (piece.done) break;
      start += piece.value;
    }
    if (start.trim() === "") throw badFile(path, "the file is empty");
    const all = prepended(start, texts);
    const rows = /^\s*[[{]/.test(start)
      ? jsonRows(path, all)
      : (await import("./csv.js")).csvRows(path, start, all);
    let isEmpty = true;
    for await (const row of rows) {
      isEmpty = false;
      yield row;
    }
    if (isEmpty) throw badFile(path, "the file has no rows");
  } finally {
    await texts.return(undefined);
  }
}

async function* prepended(first: string, rest: AsyncIterable<string>): AsyncGenerator<string> {
  yield first;
  yield* rest;
}
