import { checkOptions, MIB } from "@llmkit/core";
import { TraceError } from "./error.js";
import { openAgentTrace } from "./formats/agents.js";
import { openRequestRows } from "./formats/request-rows.js";
import { traceOptions } from "./option-table.js";
import { agentFormatOf, rowFormatOf } from "./recognise.js";
import { RowFields } from "./rows/fields.js";
import { filesOf } from "./rows/folder.js";
import { readRows } from "./rows/rows.js";
import type { Trace, TraceOptions } from "./types.js";

/** This much of a file is checked when it is opened, and decides its format. */
const MAX_START_CHARS = 2 * MIB;
const MAX_START_ROWS = 5000;

/** Throws for a file that is no trace, for a bad row at its start, and for a time unit that is unclear. */
export async function openTrace(path: string, given: TraceOptions = {}): Promise<Trace> {
  const { signal } = given;
  const options = { ...given, ...checkOptions(traceOptions, given, TraceError) };
  const files = await filesOf(path);
  const format = options.traceFormat ?? (await agentFormatOf(files[0], signal));
  if (format === "weka" || format === "tracelab") return openAgentTrace({ path, files, format }, options);
  const start = await readStart(path, signal);
  return openRequestRows(format ?? rowFormatOf(start) ?? options.fallbackFormat ?? "table", start, options);
}

async function readStart(path: string, signal?: AbortSignal): Promise<RowFields[]> {
  const start: RowFields[] = [];
  let chars = 0;
  for await (const row of readRows(path, signal)) {
    start.push(new RowFields(row));
    chars += row.chars;
    if (chars > MAX_START_CHARS || start.length === MAX_START_ROWS) break;
  }
  return start;
}
