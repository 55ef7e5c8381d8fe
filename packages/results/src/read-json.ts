// Reads JSON as benchmarks leave it: one document or many, among other output, and with Python's Infinity and NaN.
// Text that is plain JSON is parsed at once. Any other text is scanned from the top: a line that opens a document is
// followed to its closing bracket, and any other line is kept as a note.
import { formatBytes, messageOf } from "@llmkit/core";
import { ResultError } from "./error.js";
import { MAX_JSON_BYTES, wrongEncoding } from "./read-text.js";

export interface JsonEntry {
  value: unknown;
  /** The line on which the entry starts, from 1. */
  line: number;
}

export interface JsonContent {
  /** There is at least one. A list at the top level gives an entry for each of its items. */
  entries: JsonEntry[];
  /** The lines of text between and around the entries. */
  notes: { text: string; line: number }[];
}

const QUOTED_CHARACTERS = 40;

// An object, or a list of objects. A log line such as "[INFO] ready" opens no document.
const DOCUMENT_OPENING = /\[\s*(?:\{|$)|\{\s*(?:["}]|$)/y;

// Python's json module writes these words, which are not JSON. JSON.parse reads 1e999 as Infinity.
const JSON_FOR_PYTHON_WORD: Record<string, string> = { Infinity: "1e999", NaN: "null" };

export function readJson(text: string, origin: string): JsonContent {
  if (text.length > MAX_JSON_BYTES) {
    throw new ResultError("unreadable", `${origin} is larger than ${formatBytes(MAX_JSON_BYTES)}`);
  }
  if (text.trim() === "") throw invalidResult(`${origin} is empty`);

  const { entries, notes } = parsePlainJson(text) ?? scanDocuments(text.replace(/\r\n?/g, "\n"), origin);
  if (entries.length > 0) return { entries: entries.flatMap(splitList), notes };

  // UTF-16 without a byte-order mark is read as UTF-8, with a NUL beside each ASCII character.
  if (text.includes("\0")) throw wrongEncoding(origin);
  const start = JSON.stringify(notes[0].text.slice(0, QUOTED_CHARACTERS));
  throw invalidResult(`${origin} is not JSON: it starts with ${start}`);
}

function splitList(entry: JsonEntry): JsonEntry[] {
  if (!Array.isArray(entry.value) || entry.value.length === 0) return [entry];
  return entry.value.map((item) => ({ value: item, line: entry.line }));
}

function parsePlainJson(text: string): JsonContent | undefined {
  try {
    return { entries: [{ value: JSON.parse(text), line: 1 }], notes: [] };
  } catch {
    return undefined;
  }
}

function scanDocuments(text: string, origin: string): JsonContent {
  const content: JsonContent = { entries: [], notes: [] };
  const nonBlank = /\S/g;
  let line = 1;
  let lineEnd = endOfLine(text, 0);
  for (let match = nonBlank.exec(text); match; match = nonBlank.exec(text)) {
    const start = match.index;
    while (lineEnd < start) {
      line++;
      lineEnd = endOfLine(text, lineEnd + 1);
    }

    DOCUMENT_OPENING.lastIndex = start;
    if (DOCUMENT_OPENING.test(text)) {
      const document = takeDocument(text, start);
      if (!document) throw cutOffError(text.slice(start), origin, line);
      content.entries.push({ value: parseDocument(document.json, origin, line), line });
      nonBlank.lastIndex = document.end;
    } else {
      const note = text.slice(start, lineEnd).trim();
      // Skipping the rest of a document would lose a run, or take a part of it for the whole.
      if (isJsonFragment(note)) {
        throw invalidResult(`${origin} is truncated or damaged: line ${line} is JSON whose start is missing`);
      }
      content.notes.push({ text: note, line });
      nonBlank.lastIndex = lineEnd;
    }
  }
  return content;
}

function endOfLine(text: string, from: number): number {
  const lineBreak = text.indexOf("\n", from);
  return lineBreak < 0 ? text.length : lineBreak;
}

/** The JSON up to the bracket that closes the one at `start`, or undefined if no bracket closes it. */
function takeDocument(text: string, start: number): { json: string; end: number } | undefined {
  const token = /["{}[\]]|Infinity|NaN/g;
  let json = "";
  let copiedUpTo = start;
  let depth = 0;
  token.lastIndex = start;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [word] = match;
    if (word === '"') {
      const end = endOfString(text, token.lastIndex);
      if (end === undefined) return undefined;
      token.lastIndex = end;
    } else if (word === "{" || word === "[") {
      depth++;
    } else if (word === "}" || word === "]") {
      depth--;
      if (depth === 0) return { json: json + text.slice(copiedUpTo, token.lastIndex), end: token.lastIndex };
    } else {
      json += text.slice(copiedUpTo, match.index) + JSON_FOR_PYTHON_WORD[word];
      copiedUpTo = token.lastIndex;
    }
  }
  return undefined;
}

const QUOTE_BREAK_OR_ESCAPE = /["\n]|\\./g;

/** The position after the quote that ends a string, or undefined if the line or the text ends first. */
function endOfString(text: string, from: number): number | undefined {
  QUOTE_BREAK_OR_ESCAPE.lastIndex = from;
  let found = QUOTE_BREAK_OR_ESCAPE.exec(text)?.[0];
  while (found?.startsWith("\\")) found = QUOTE_BREAK_OR_ESCAPE.exec(text)?.[0];
  return found === '"' ? QUOTE_BREAK_OR_ESCAPE.lastIndex : undefined;
}

function parseDocument(json: string, origin: string, line: number): unknown {
  try {
    return JSON.parse(json);
  } catch (cause) {
    // The parser's message quotes the text, which may hold line breaks and control characters.
    const reason = messageOf(cause).replace(/[\s\p{C}]+/gu, " ");
    throw invalidResult(`${origin} is damaged: the JSON from line ${line} is not valid (${reason})`, cause);
  }
}

/** Whether the line is from inside indented JSON, or is the tail of a document on one line. */
function isJsonFragment(line: string): boolean {
  const startsWithKey = /^"[^"]*"\s*:/.test(line);
  const isClosingBracket = /^[}\]],?$/.test(line);
  if (startsWithKey || isClosingBracket) return true;

  const endsAnObject = line.endsWith("}") && /"\s*:/.test(line);
  return endsAnObject && line.split("}").length > line.split("{").length;
}

/** `rest` is the text from the start of the document that is cut off. */
function cutOffError(rest: string, origin: string, line: number): ResultError {
  const isIndented = /\n\s+\S/.test(rest);
  const advice = line > 1 && !isIndented ? "; delete that line to use the other runs" : "";
  return invalidResult(`${origin} is truncated: the JSON from line ${line} is cut off${advice}`);
}

function invalidResult(message: string, cause?: unknown): ResultError {
  return new ResultError("invalid-result", message, { cause });
}
