// What every engine does, taken together. It serves callers that cannot know which engine they face: a command may be
// a script around any of them, and a server may sit behind a proxy that hides its name.
import type { JsonObject } from "./engine.js";
import { engines } from "./list.js";
import type { EngineLog, LogLineClass } from "./log.js";

const logs = engines.flatMap(({ log }) => log ?? []);

/** The lists in every engine's `log`, joined. */
export const anyEngineLog: Required<Omit<EngineLog, "lines">> = {
  settingsEchoes: logs.flatMap((log) => log.settingsEchoes ?? []),
  requestEchoes: logs.flatMap((log) => log.requestEchoes ?? []),
  retries: logs.flatMap((log) => log.retries ?? []),
  errorMarks: logs.flatMap((log) => log.errorMarks ?? []),
  stopMarks: logs.flatMap((log) => log.stopMarks ?? []),
  loggedSettings: [...new Set(logs.flatMap((log) => log.loggedSettings ?? []))],
};

/** Every engine's patterns for one class of line. */
export function anyEngineLines(lineClass: LogLineClass): RegExp[] {
  return logs.flatMap((log) => log.lines?.[lineClass] ?? []);
}

/** A body for `POST /tokenize` that every engine understands, since each ignores the fields of the others. */
export function anyEngineTokenizeFields(text: string): JsonObject {
  return Object.assign({}, ...engines.map((engine) => engine.tokenizeFields?.(text)));
}

/** One pattern that matches where any of these does. With no patterns it matches nothing. */
export function anyOf(patterns: readonly RegExp[], flags = ""): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|") || "(?!)", flags);
}
