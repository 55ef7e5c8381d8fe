// Opens an agent's trace: one file, or a folder with a file for each session.
import { basename } from "node:path";
import { LeftOutRows, MIB, maxOf } from "@llmkit/core";
import { jsonRows } from "../rows/json.js";
import { badFile, type DatasetRow } from "../rows/row.js";
import { readText } from "../rows/text.js";
import { MS_PER_UNIT } from "../time.js";
import type { AgentSession, Trace, TraceOptions, TraceWarning } from "../types.js";
import { mergeByTime, type SessionOutline } from "./conversations.js";
import { sessionOf } from "./sessions.js";
import { outlineTracelab, TRACELAB_BLOCK_TOKENS } from "./tracelab.js";
import { outlineWeka, wekaBlockTokens } from "./weka.js";

/** Each of a session's requests lists all its blocks, so a thousand long prompts make a row of 100 MiB. */
const MAX_SESSION_CHARS = 256 * MIB;

const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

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
  const timeUnit = format === "weka" ? (options.traceTimeUnit ?? "s") : undefined;
  const msPerUnit = MS_PER_UNIT[timeUnit ?? "ms"];
  const outlines =
    format === "weka"
      ? await outlineWeka(rows(), { blockTokens, msPerUnit }, leftOut)
      : await outlineTracelab(rows(), blockTokens, leftOut);
  if (outlines.length === 0) {
    throw badFile(
      path,
      leftOut.count > 0 ? `no row can be used (${leftOut.describe()})` : "it has no requests",
    );
  }

  const hasStartTimes = format !== "weka" || outlines.length === 1;
  const notes: TraceWarning[] = [];
  if (!hasStartTimes) {
    if (options.spreadsSessions) spread(outlines);
    const assumed = options.spreadsSessions
      ? "are spread over the length of the longest"
      : "all begin together";
    const message = `${basename(path)} does not say when its sessions began, so they ${assumed}`;
    notes.push({ code: "assumed-session-starts", severity: "note", message });
  }
  const sessions: AgentSession[] = [];
  return {
    format,
    blockTokens,
    timeUnit,
    msPerTimeUnit: msPerUnit,
    sessions: {
      count: outlines.length,
      hasStartTimes,
      at(index) {
        sessions[index] ??= sessionOf(outlines[index]);
        return sessions[index];
      },
    },
    requests: () => mergeByTime(outlines.flat(), signal),
    warnings: () => [...leftOut.warnings(), ...notes],
  };
}

/** Multiples of the golden ratio fill an interval evenly, however many are taken. */
function spread(outlines: SessionOutline[]): void {
  const turnsOf = (session: SessionOutline) => session.flatMap(({ turns }) => turns);
  const lengthsMs = outlines.map((session) => maxOf(turnsOf(session).map(({ atMs }) => atMs)));
  const longestMs = maxOf(lengthsMs);
  for (const [index, session] of outlines.entries()) {
    const startMs = ((index * GOLDEN_RATIO) % 1) * (longestMs - lengthsMs[index]);
    for (const turn of turnsOf(session)) {
      turn.atMs += startMs;
      turn.replyEndMs += startMs;
    }
  }
}
