// Reads from a server's log the limits that it chose and the errors that it logged.
//
// A log can have gigabytes, so one regular expression searches large pieces of it, and only the lines that match are
// cut out. A recording need not say which engine wrote it, so the patterns are those of every engine.
import { stripVTControlCharacters } from "node:util";
import { anyEngineLog, anyOf } from "@llmkit/engines";
import type { Fact, FileKind } from "./kind.js";
import { MAX_ERROR_CHARS, readWholeLines } from "./log-lines.js";

/** The different errors, and the values of a setting, that are kept. With this, memory is flat whatever the log holds. */
const MAX_DISTINCT = 200;

const { loggedSettings, errorMarks, settingsEchoes, stopMarks } = anyEngineLog;
const SETTING = new RegExp(`(${loggedSettings.join("|")})=(\\d+)`);
const PYTHON_OR_GPU_ERROR = /Error:|Exception:|AssertionError(?=\n)|(?:CUDA|HIP|NCCL) (?:error|failure)/;
/** Its first two groups are a setting's name and value. A match without them is an error, or the stop. */
const SETTING_OR_ERROR = anyOf([SETTING, PYTHON_OR_GPU_ERROR, ...errorMarks, ...stopMarks], "g");
/** A server's processes end in no fixed order, so the errors that they log after this differ from run to run. */
const STOP = anyOf(stopMarks);
/** An echo of the flags, which names the settings before the server has chosen them. */
const FLAGS_ECHO = anyOf(settingsEchoes);

/** A warning that only names an error that might come, as vLLM's about the limit on open files does. */
const QUOTED_ERROR = /\bWARNING\b[^`]{0,400}`\w*(Error|Exception):/;

/** The parts of an error's line that differ between two runs that fail alike. */
const VARYING_PARTS = [
  // The process, level, time and source that loggers put in front.
  {
    pattern: /^(\(\w+ pid=\d+\) )?((ERROR|WARNING|INFO) [\d:. -]+)?(\[[^\]]{0,100}\]:? ?)*([\d.]+ E )?/,
    replacement: "",
  },
  { pattern: /\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d([.,]\d+)?Z?/g, replacement: "<time>" },
  // Addresses and UUIDs.
  { pattern: /\b(0x[\da-f]{6,}|[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12})\b/gi, replacement: "<id>" },
  { pattern: /\b(pid|process|task id|id_task)( ?[=:]? ?)\d+/gi, replacement: "$1$2<id>" },
  { pattern: /\b\d{1,12}(\.\d+)? ?[KMGT]i?B\b/g, replacement: "<size>" },
  { pattern: /(?<=\b(localhost|\d\.\d{1,3})(:|', ))\d{4,5}\b/g, replacement: "<port>" },
  { pattern: /(?<![\w.~-])(\/(home|Users)\/[^/\s]+|\/root)(?=\/)/g, replacement: "~" },
  { pattern: /\s+/g, replacement: " " },
];

interface LogFindings {
  /** The values that the log gives each setting. */
  settings: Map<string, Set<number>>;
  errors: Set<string>;
  hasStopped: boolean;
}

export const log: FileKind = {
  async read(path) {
    const found: LogFindings = {
      settings: new Map(loggedSettings.map((name) => [name, new Set()])),
      errors: new Set(),
      hasStopped: false,
    };
    for await (const text of readWholeLines(path)) {
      search(text, found);
      if (found.hasStopped) break;
    }

    const facts = new Map<string, Fact>();
    for (const [name, values] of found.settings) {
      const sorted = [...values].sort((a, b) => a - b);
      if (sorted.length > 0) facts.set(name, { value: sorted.length === 1 ? sorted[0] : sorted.join(", ") });
    }
    for (const error of [...found.errors].sort()) facts.set(`logged ${error}`, { value: "present" });
    if (found.errors.size <= MAX_DISTINCT) return { facts };
    const message = `it has over ${MAX_DISTINCT} different errors, and the later ones are not compared`;
    return { facts, warnings: [{ code: "not-comparable", severity: "inconclusive", message }] };
  },

  names: () => ({ facts: [...loggedSettings, "logged *"], timings: ["startup_s"] }),
};

/** Adds to `found`. `text` starts and ends with a line break. */
function search(text: string, found: LogFindings): void {
  const { settings, errors } = found;
  let line = "";
  let lineEnd = 0;
  // The rest of a line is skipped if the line is an echo of the flags, or has been taken as an error.
  let isLineDone = false;
  for (const match of text.matchAll(SETTING_OR_ERROR)) {
    // A match may start at the line break before its line.
    const isNewLine = match.index + 1 > lineEnd;
    if (isNewLine) {
      lineEnd = text.indexOf("\n", match.index + 1);
      line = text.slice(text.lastIndexOf("\n", match.index) + 1, lineEnd);
      isLineDone = FLAGS_ECHO.test(line) || QUOTED_ERROR.test(line);
    }
    if (isLineDone) continue;
    const [matched, setting, value] = match;
    found.hasStopped = STOP.test(matched);
    if (found.hasStopped) return;
    const values = settings.get(setting);
    if (values) {
      if (values.size < MAX_DISTINCT) values.add(Number(value));
    } else if (errors.size <= MAX_DISTINCT) {
      errors.add(withoutVaryingParts(line));
      isLineDone = true;
    }
  }
}

function withoutVaryingParts(line: string): string {
  // Colour codes and the varying parts shorten the line, so more of it is taken than will be kept.
  let text = stripVTControlCharacters(line.slice(0, 4 * MAX_ERROR_CHARS)).trim();
  for (const { pattern, replacement } of VARYING_PARTS) text = text.replace(pattern, replacement);
  // The copy lets go of the large piece that the line was cut from.
  return Buffer.from(text.trim().slice(0, MAX_ERROR_CHARS)).toString();
}
