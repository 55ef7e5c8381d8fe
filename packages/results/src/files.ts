import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { codeOf, formatBytes, messageOf, writeFileAtomic } from "@llmkit/system";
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
  const text = decode(await readBounded(path), path);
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

async function readBounded(path: string): Promise<Buffer> {
  try {
    const tooLarge = new Error(`it is larger than ${formatBytes(MAX_FILE_BYTES)}`);
    if ((await stat(path)).size > MAX_FILE_BYTES) throw tooLarge;
    // A pipe has no size until it is read.
    const bytes = await buffer(createReadStream(path, { end: MAX_FILE_BYTES }));
    if (bytes.length > MAX_FILE_BYTES) throw tooLarge;
    return bytes;
  } catch (cause) {
    const reasons: Record<string, string> = { ENOENT: "no such file", EISDIR: "it is a folder" };
    const reason = reasons[codeOf(cause) ?? ""] ?? messageOf(cause);
    throw new ResultError("unreadable", `cannot read ${path}: ${reason}`, { cause });
  }
}

function decode(bytes: Buffer, path: string): string {
  let encoding = "utf-8";
  if (bytes[0] === 0xff || bytes[1] === 0) encoding = "utf-16le";
  else if (bytes[0] === 0xfe || bytes[0] === 0) encoding = "utf-16be";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new ResultError("invalid-result", `${path} is not UTF-8 or UTF-16 text; save it as UTF-8`, {
      cause,
    });
  }
}
