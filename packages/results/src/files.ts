import { codeOf, messageOf, readTextFile, writeFileAtomic } from "@llmkit/system";
import type { ResultDocument } from "./document.js";
import { ResultError } from "./error.js";
import { parseResult } from "./validate.js";

// Half of the longest string that V8 can hold.
const MAX_FILE_BYTES = 256 * 2 ** 20;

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
  const text = await readTextFile(path, MAX_FILE_BYTES).catch((cause) => {
    const code = codeOf(cause) === "not-text" ? "invalid-result" : "unreadable";
    throw new ResultError(code, messageOf(cause), { cause });
  });
  if (text.trim() === "") throw new ResultError("invalid-result", `${path} is empty`);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    const cutOff = /^\s*\{/.test(text) && !text.trimEnd().endsWith("}");
    const reason = cutOff
      ? "it is cut off, or has text after its end"
      : messageOf(cause).replace(/\s+/g, " ");
    throw new ResultError("invalid-result", `${path} is not valid JSON: ${reason}`, { cause });
  }
  return parseResult(value, path);
}
