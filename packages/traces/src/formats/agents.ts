// Opens an agent's trace: one file, or a folder with a file for each session.
import { basename } from "node:path";
import { LeftOutRows, MIB } from "@llmkit/core";
import { jsonRows } from "../rows/json.js";
import { badFile, type DatasetRow } from "../rows/row.js";
import { readText } from "../rows/text.js";
import { MS_PER_UNIT } from "../time.js";
import type { Trace, TraceOptions, TraceWarning } from "../types.js";
import { mergeByTime } from "./conversations.js";
import { outlineTracelab, TRACELAB_BLOCK_TOKENS } from "./tracelab.js";
import { outlineWeka, wekaBlockTokens } from "./weka.js";

/** Each of a session's requests lists all its blocks, so a thousand long prompts make a row of 100 MiB. */
const MAX_SESSION_CHARS = 256 * MIB;

export interface AgentFiles {
  /** As the user gave it. */
  path: string;
  files: string[];
  format: "weka" | "tracelab";
}

export async function openAgentTrace(
  { path, files, format }: AgentFiles,
  options: TraceOptions,
): Promise<Trace> {
  const { signal } = options;
  const leftOut = new LeftOutRows(basename(path));
  let blockTokens = options.traceBlockSize;
  async function* rows(): AsyncGenerator<DatasetRow> {
    for (const file of files) yield* jsonRows(file, readText(file, signal), MAX_SESSION_CHARS);
  }
  if (format === "weka") {
    for await (const row of rows()) {
      blockTokens ??= wekaBlockTokens(row);
      break;
    }
  }
  blockTokens ??= TRACELAB_BLOCK_TOKENS;
  const msPerUnit = MS_PER_UNIT[options.traceTimeUnit ?? "s"];
  const conversations =
    format === "weka"
      ? await outlineWeka(rows(), { blockTokens, msPerUnit }, leftOut)
      : await outlineTracelab(rows(), blockTokens, leftOut);
  if (conversations.length === 0) {
    throw badFile(
      path,
      leftOut.count > 0 ? `no row can be used (${leftOut.describe()})` : "it has no requests",
    );
  }

  const notes: TraceWarning[] = [];
  if (format === "weka" && conversations.length > 1) {
    const message = `${basename(path)} does not say when its sessions began, so they all begin together`;
    notes.push({ code: "sessions-begin-together", severity: "note", message });
  }
  return {
    format,
    blockTokens,
    requests: () => mergeByTime(conversations, signal),
    warnings: () => [...leftOut.warnings(), ...notes],
  };
}
