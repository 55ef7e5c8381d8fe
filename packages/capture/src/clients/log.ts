import { createReadStream } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import { encodingOf } from "@llmkit/core";
import type { Fact, Kind } from "./kind.js";

// With these three, memory is flat whatever the log holds.
const LONGEST_LINE = 65_536;
const LONGEST_ERROR = 500;
const MOST_ERRORS = 200;

const settings = ["max_running_requests", "context_len"];
const errorMarks = [
  /Error:|Exception:|AssertionError(?=\n)|(?:CUDA|HIP|NCCL) (?:error|failure)/,
  // vLLM's error level, without the indented lines of a traceback, which change with every release.
  /ERROR [^\n\]]{0,80}\] (?=\S)/,
  // llama.cpp's.
  /\.\d{3} E |\nerror(?:: | while )/,
];
const MARK = new RegExp(
  [`(${settings.join("|")})=(\\d+)`, ...errorMarks.map(({ source }) => source)].join("|"),
  "g",
);
/** An echo of the flags, which names the settings before the server has chosen them. */
const ECHO = /server_args=|non-default args:/;

/** What differs between two runs that fail alike. */
const incidentals: [RegExp, string][] = [
  [/^(\(\w+ pid=\d+\) )?((ERROR|WARNING|INFO) [\d:. -]+)?(\[[^\]]{0,100}\]:? ?)*([\d.]+ E )?/, ""],
  [/\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d([.,]\d+)?Z?/g, "<time>"],
  [/\b(0x[\da-f]{6,}|[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12})\b/gi, "<id>"],
  [/\b(pid|process|task id|id_task)( ?[=:]? ?)\d+/gi, "$1$2<id>"],
  [/\b\d{1,12}(\.\d+)? ?[KMGT]i?B\b/g, "<size>"],
  [/(?<=\b(localhost|\d\.\d{1,3})(:|', ))\d{4,5}\b/g, "<port>"],
  [/(?<![\w.~-])(\/(home|Users)\/[^/\s]+|\/root)(?=\/)/g, "~"],
  [/\s+/g, " "],
];

/** The limits that the server chose, and the errors that it logged. */
export const log: Kind = {
  async read(path) {
    const values = new Map(settings.map((name) => [name, new Set<number>()]));
    const errors = new Set<string>();
    for await (const text of wholeLines(path)) {
      let line = "";
      let lineEnd = 0;
      for (const { 1: name, 2: value, index } of text.matchAll(MARK)) {
        const isNewLine = index + 1 > lineEnd;
        if (isNewLine) {
          lineEnd = text.indexOf("\n", index + 1);
          line = text.slice(text.lastIndexOf("\n", index) + 1, lineEnd);
          if (ECHO.test(line)) line = "";
        }
        const seen = line && name ? values.get(name) : undefined;
        if (seen && seen.size < MOST_ERRORS) seen.add(Number(value));
        if (name || !line || errors.size > MOST_ERRORS) continue;
        errors.add(essence(line));
        line = "";
      }
    }
    const facts = [...values].flatMap(([name, seen]): [string, Fact][] => {
      const sorted = [...seen].sort((a, b) => a - b);
      return sorted.length === 0
        ? []
        : [[name, { value: sorted.length === 1 ? sorted[0] : sorted.join(", ") }]];
    });
    for (const error of [...errors].sort()) facts.push([`logged ${error}`, { value: "present" }]);
    const many = {
      code: "not-comparable",
      message: `it has over ${MOST_ERRORS} different errors, and the later ones are not compared`,
    };
    return { facts, notes: errors.size > MOST_ERRORS ? [many] : [] };
  },

  names: () => ({ facts: [...settings, "logged *"], timings: ["startup_s"] }),
};

function essence(line: string): string {
  const start = stripVTControlCharacters(line.slice(0, 4 * LONGEST_ERROR)).trim();
  const text = incidentals.reduce((rest, [pattern, stand]) => rest.replace(pattern, stand), start);
  // The copy lets go of the large piece that the line was cut from.
  return Buffer.from(text.trim().slice(0, LONGEST_ERROR)).toString();
}

/** The log in pieces that start and end with a line break. A very long line comes in parts. */
async function* wholeLines(path: string): AsyncGenerator<string> {
  let decode: ((bytes: Buffer) => string) | undefined;
  let rest = "\n";
  for await (const bytes of createReadStream(path)) {
    decode ??= decoderOf(bytes);
    // Progress bars end their lines with a carriage return alone.
    const text = rest + decode(bytes).replaceAll("\r", "\n");
    const end = text.lastIndexOf("\n");
    if (end > 0) yield text.slice(0, end + 1);
    rest = text.slice(end);
    if (rest.length <= LONGEST_LINE) continue;
    // A number that is cut here comes whole in the next part.
    yield `${rest.slice(0, -20)}${rest.slice(-20).replace(/\d+$/, "")}\n`;
    rest = `\n${rest.slice(-LONGEST_ERROR)}`;
  }
  yield `${rest}\n`;
}

function decoderOf(start: Buffer): (bytes: Buffer) => string {
  const encoding = encodingOf(start);
  // Several times as fast as TextDecoder.
  const utf8 = new StringDecoder("utf8");
  const other = new TextDecoder(encoding);
  return (bytes) => (encoding === "utf-8" ? utf8.write(bytes) : other.decode(bytes, { stream: true }));
}
