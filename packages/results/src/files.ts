import { messageOf, writeFileAtomic } from "@llmkit/core";
import type { ResultDocument } from "./document.js";
import { ResultError } from "./error.js";
import { type JsonEntry, readJson } from "./read-json.js";
import { readResultText } from "./read-text.js";
import { parseResult } from "./validate.js";

// No text inside a string can match this, since JSON strings hold no raw line breaks.
const INDENTED_NUMBER_LIST = /\[\n[-+\d.e,\s]+\]/g;

/** The document as JSON text. It throws rather than write a `NaN` or an `Infinity`. */
export function formatResult(document: ResultDocument): string {
  const indented = JSON.stringify(parseResult(document), refuseNonFinite, 2);
  return `${indented.replace(INDENTED_NUMBER_LIST, onOneLine)}\n`;
}

function refuseNonFinite(key: string, value: unknown): unknown {
  if (typeof value !== "number" || Number.isFinite(value)) return value;
  throw new ResultError("invalid-result", `the result has ${value} under "${key}", which JSON cannot hold`);
}

function onOneLine(list: string): string {
  return list.replace(/\s/g, "").replaceAll(",", ", ");
}

/** Writes the file whole or not at all. */
export async function saveResult(path: string, document: ResultDocument): Promise<void> {
  await writeFileAtomic(path, formatResult(document)).catch((cause) => {
    throw new ResultError("unwritable", messageOf(cause), { cause });
  });
}

/** Reads a file of up to 256 MiB: UTF-8, or UTF-16 with a byte-order mark, as PowerShell's redirects write. */
export async function loadResult(path: string): Promise<ResultDocument> {
  const { entries } = readJson(await readResultText(path), path);
  return parseOnlyEntry(entries, path);
}

/** A file of llmkit's holds one document. */
export function parseOnlyEntry(entries: readonly JsonEntry[], origin: string): ResultDocument {
  if (entries.length === 1) return parseResult(entries[0].value, origin);
  throw new ResultError(
    "invalid-result",
    `${origin} holds ${entries.length} JSON documents; save each llmkit result in a file of its own`,
  );
}
