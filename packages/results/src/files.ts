import { messageOf, readBounded, writeFileAtomic } from "@llmkit/core";
import type { ResultDocument } from "./document.js";
import { ResultError } from "./error.js";
import { type JsonEntry, MAX_JSON_BYTES, readJson } from "./read-json.js";
import { parseResult } from "./validate.js";

/** The document as JSON text. Throws rather than write a `NaN` or an `Infinity`. */
export function formatResult(document: ResultDocument): string {
  const finiteOnly = (key: string, value: unknown): unknown => {
    if (typeof value !== "number" || Number.isFinite(value)) return value;
    throw new ResultError("invalid-result", `the result has ${value} under "${key}", which JSON cannot hold`);
  };
  const text = JSON.stringify(parseResult(document), finiteOnly, 2);
  // Lists of numbers go on one line. JSON strings hold no raw line breaks, so no text can match.
  return `${text.replace(/\[\n[-+\d.e,\s]+\]/g, (list) => list.replace(/\s/g, "").replaceAll(",", ", "))}\n`;
}

/** Writes the file whole or not at all. */
export async function saveResult(path: string, document: ResultDocument): Promise<void> {
  await writeFileAtomic(path, formatResult(document)).catch((cause) => {
    throw new ResultError("unwritable", messageOf(cause), { cause });
  });
}

/** Reads UTF-8 or UTF-16 (as PowerShell redirects), with or without a byte-order mark, up to 256 MiB. */
export async function loadResult(path: string): Promise<ResultDocument> {
  const { entries } = readJson(await readResultFile(path), path);
  return parseResult(onlyEntry(entries, path).value, path);
}

export function readResultFile(path: string): Promise<Uint8Array> {
  return readBounded(path, MAX_JSON_BYTES).catch((cause) => {
    throw new ResultError("unreadable", messageOf(cause), { cause });
  });
}

export function onlyEntry(entries: readonly JsonEntry[], origin: string): JsonEntry {
  if (entries.length === 1) return entries[0];
  throw new ResultError(
    "invalid-result",
    `${origin} holds ${entries.length} JSON documents; save each llmkit result in a file of its own`,
  );
}
