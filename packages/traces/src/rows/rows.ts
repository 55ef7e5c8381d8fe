// Tells from a file's start whether it is JSON, a table or a list of prompts, and reads its rows in that format.
import { KIB, type LeftOutRows, MIB } from "@llmkit/core";
import { csvRows, findHeader } from "./csv.js";
import { jsonRows } from "./json.js";
import { isPromptList, isTextFile, listRows } from "./list.js";
import { badFile, badRow, type DatasetRow, quote } from "./row.js";
import { readText } from "./text.js";

/** Enough of a file to tell JSON from CSV, and to hold a CSV header. */
const START_CHARS = 16 * KIB;
/** A file that is blank for this long counts as empty. */
const MAX_BLANK_START = MIB;

const JSON_START = /^\s*[[{]/;
/** A prompt may start with a bracket too, as "[INST]" does. */
const JSON_START_IN_TEXT_FILE = /^\s*(\{\s*"|\[\s*[{"])/;

/** A dataset's rows, of which there is at least one. Lines that have content but are no rows go to `leftOut`. */
export async function* readRows(
  path: string,
  signal?: AbortSignal,
  leftOut?: LeftOutRows,
): AsyncGenerator<DatasetRow> {
  const texts = readText(path, signal);
  try {
    let start = "";
    let isWhole = false;
    while (!isWhole && start.trimStart().length < START_CHARS && start.length < MAX_BLANK_START) {
      const piece = await texts.next();
      if (piece.done) isWhole = true;
      else start += piece.value;
    }
    if (start.trim() === "") throw badFile(path, "the file is empty");
    let isEmpty = true;
    for await (const row of rowsByFormat(path, { text: start, isWhole }, prepended(start, texts), leftOut)) {
      isEmpty = false;
      yield row;
    }
    if (isEmpty) throw badFile(path, "the file has no rows");
  } finally {
    await texts.return(undefined);
  }
}

function rowsByFormat(
  path: string,
  start: { text: string; isWhole: boolean },
  texts: AsyncIterable<string>,
  leftOut?: LeftOutRows,
): AsyncGenerator<DatasetRow> {
  const isText = isTextFile(path);
  if ((isText ? JSON_START_IN_TEXT_FILE : JSON_START).test(start.text)) return jsonRows(path, texts);

  const startLines = start.text.split("\n");
  const first = startLines.findIndex((line) => line.trim() !== "");
  // The last line may go on in the next piece.
  if (!start.isWhole && first < startLines.length - 1) startLines.pop();
  const header = findHeader(startLines);
  if (isText && isPromptList(startLines, header)) return listRows(path, texts);
  if (header) return csvRows({ path, header, startLines, texts, leftOut });

  const expected = "expected JSON, or a CSV header with a column such as prompt, text or input";
  const hint = isText ? "" : "; a list with one prompt a line needs a name that ends in .txt";
  throw badRow({ path, line: first + 1 }, `${expected}, got ${quote(startLines[first])}${hint}`);
}

async function* prepended(first: string, rest: AsyncIterable<string>): AsyncGenerator<string> {
  yield first;
  yield* rest;
}
