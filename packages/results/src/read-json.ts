// JSON as benchmarks leave it: one document or many, among other output, with Python's Infinity and NaN.
import { encodingOf, formatBytes, messageOf } from "@llmkit/core";
import { ResultError } from "./error.js";

// Half of the longest string that V8 can hold.
export const MAX_JSON_BYTES: number = 256 * 2 ** 20;

export interface JsonEntry {
  value: unknown;
  /** Where it starts, from 1. */
  line: number;
}

export interface JsonContent {
  /** At least one. A list at the top level gives one for each item. */
  entries: JsonEntry[];
  /** The lines between and around them. */
  notes: { text: string; line: number }[];
}

const invalid = (message: string, cause?: unknown): ResultError =>
  new ResultError("invalid-result", message, { cause });

export function readJson(content: string | Uint8Array, origin: string): JsonContent {
  if (content.length > MAX_JSON_BYTES)
    throw new ResultError("unreadable", `${origin} is larger than ${formatBytes(MAX_JSON_BYTES)}`);
  const text = typeof content === "string" ? content : decode(content, origin);
  if (text.trim() === "") throw invalid(`${origin} is empty`);
  const found = parseWhole(text) ?? parsePieces(text.replace(/\r\n?/g, "\n"), origin);
  const entries = found.entries.flatMap(({ value, line }) =>
    Array.isArray(value) && value.length > 0 ? value.map((item) => ({ value: item, line })) : { value, line },
  );
  if (entries.length === 0)
    throw invalid(
      `${origin} is not JSON: it starts with ${JSON.stringify(found.notes[0].text.slice(0, 40))}`,
    );
  return { entries, notes: found.notes };
}

function decode(bytes: Uint8Array, origin: string): string {
  if (bytes[0] === 0x1f && bytes[1] === 0x8b) throw invalid(`${origin} is compressed; unpack it with gunzip`);
  try {
    // As a stream, so that a file cut inside a character is named as truncated.
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes, { stream: true });
  } catch (cause) {
    throw invalid(`${origin} is not UTF-8 or UTF-16 text; if it is JSON, save it as UTF-8`, cause);
  }
}

function parseWhole(text: string): JsonContent | undefined {
  try {
    return { entries: [{ value: JSON.parse(text), line: 1 }], notes: [] };
  } catch {
    return undefined;
  }
}

// A log line such as "[INFO] ready" opens no document.
const OPENING = /\[\s*(?:\{|$)|\{\s*(?:["}]|$)/y;

function parsePieces(text: string, origin: string): JsonContent {
  const found: JsonContent = { entries: [], notes: [] };
  const nonBlank = /\S/g;
  let [line, nextBreak] = [1, text.indexOf("\n")];
  for (let next = nonBlank.exec(text); next; next = nonBlank.exec(text)) {
    const start = next.index;
    for (; nextBreak >= 0 && nextBreak < start; line++) nextBreak = text.indexOf("\n", nextBreak + 1);
    OPENING.lastIndex = start;
    if (!OPENING.test(text)) {
      nonBlank.lastIndex = nextBreak < 0 ? text.length : nextBreak;
      const note = text.slice(start, nonBlank.lastIndex).trim();
      // Skipping the rest of a document would lose a run, or take a part for the whole.
      if (isFragment(note))
        throw invalid(`${origin} is truncated or damaged: line ${line} is JSON whose start is missing`);
      found.notes.push({ text: note, line });
      continue;
    }
    const { json, end } = takeDocument(text, start);
    if (end === undefined) throw unfinished(text.slice(start), origin, line);
    try {
      found.entries.push({ value: JSON.parse(json), line });
    } catch (cause) {
      const reason = messageOf(cause).replace(/[\s\p{C}]+/gu, " ");
      throw invalid(`${origin} is damaged: the JSON from line ${line} is not valid (${reason})`, cause);
    }
    nonBlank.lastIndex = end;
  }
  return found;
}

/** A line from inside indented JSON, or the tail of one line of it. */
function isFragment(line: string): boolean {
  return (
    /^"[^"]*"\s*:|^[}\]],?$/.test(line) || (line.endsWith("}") && /"\s*:/.test(line) && closesMore(line))
  );
}

const closesMore = (line: string): boolean => line.split("}").length > line.split("{").length;

function unfinished(rest: string, origin: string, line: number): ResultError {
  const advice = line > 1 && !/\n\s+\S/.test(rest) ? "; delete that line to use the other runs" : "";
  return invalid(`${origin} is truncated: the JSON from line ${line} is cut off${advice}`);
}

const pythonWords: Record<string, string> = { Infinity: "1e999", NaN: "null" };

/** The text up to the bracket that closes the one at `start`. Without an `end`, nothing does. */
function takeDocument(text: string, start: number): { json: string; end?: number } {
  const token = /["{}[\]]|Infinity|NaN/g;
  const inString = /["\n]|\\./g;
  let [json, copied, depth] = ["", start, 0];
  token.lastIndex = start;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [word] = match;
    if (word === '"') {
      inString.lastIndex = token.lastIndex;
      let stop = inString.exec(text);
      while (stop?.[0].length === 2) stop = inString.exec(text);
      if (stop?.[0] !== '"') break;
      token.lastIndex = inString.lastIndex;
    } else if (word.length > 1) {
      json += text.slice(copied, match.index) + pythonWords[word];
      copied = token.lastIndex;
    } else {
      depth += "{[".includes(word) ? 1 : -1;
      if (depth === 0) return { json: json + text.slice(copied, token.lastIndex), end: token.lastIndex };
    }
  }
  return { json };
}
