import { open, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { createMask } from "@llmkit/launcher";
import { buildCase, loadAnyResult, type ResultDocument, typicalMetric } from "@llmkit/results";
import { messageOf } from "@llmkit/system";
import { AbError } from "./error.js";
import type { AbRun, Side } from "./options.js";
import { runShell, type ShellExit } from "./shell.js";

const TIMED = "command";
// The shell's own codes for a program that it cannot run, or find.
const NOT_RUNNABLE = new Set<ShellExit["status"]>([126, 127]);
const PEEK_BYTES = 4096;

export interface CommandSetting {
  side: Side;
  scratch: string;
  /** What a timed command's document is made from. */
  blank: ResultDocument;
  cwd?: string;
  timeoutMs?: number;
}

/** Hides the keys that a command line carries. */
export function maskOf(command: string): (text: string) => string {
  const words = command.match(/(?:[^\s"';&|]|"[^"]*"|'[^']*')+|[;&|]+/g) ?? [];
  // The masker takes all up to the next flag for keys, so a shell operator stands in as a flag.
  const args = words.map((word) =>
    /^[;&|<>]/.test(word) ? "--" : word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"),
  );
  return createMask({ args });
}

export function commandRunner(command: string, setting: CommandSetting): AbRun {
  const { side, scratch, blank, cwd, timeoutMs } = setting;
  const [stdoutFile, stderrFile, outputFile] = ["stdout", "stderr", "result.json"].map((name) =>
    join(scratch, name),
  );
  const mask = maskOf(command);
  const subject = `the ${side} command`;

  return async ({ pair, signal }) => {
    await rm(outputFile, { force: true });
    const startedAt = new Date();
    const timeout = timeoutMs === undefined ? [] : [AbortSignal.timeout(timeoutMs)];
    const line = command.replaceAll("{output}", outputFile).replaceAll("{pair}", String(pair));
    const { status, seconds } = await runShell(line, {
      ...{ cwd, stdoutFile, stderrFile },
      signal: AbortSignal.any([signal, ...timeout]),
    }).catch((cause) => {
      if (signal.aborted) throw cause;
      if (!timeout[0]?.aborted)
        throw new AbError("not-runnable", `cannot start ${subject}: ${messageOf(cause)}`, { cause });
      const message = `${subject} ran for more than ${(timeoutMs ?? 0) / 1000} s`;
      throw new AbError("command-failed", message, { option: "timeoutMs" });
    });

    const saves = command.includes("{output}");
    const promised = saves || (await peek(stdoutFile, "start")).includes('"llmkit-result/');
    let unread: unknown;
    const document = await loadAnyResult(saves ? outputFile : stdoutFile).catch((cause) => {
      unread = cause;
    });
    // A benchmark exits 1 for failed requests, and 3 for doubts. Its document tells of both.
    if (document && !document.error && (status === 0 || status === 3 || hasFailures(document)))
      return document;
    if (status !== 0 || document) {
      const said = document?.error?.message ?? (await peek(stderrFile, "end")).trim().split("\n").at(-1);
      const how = typeof status === "number" ? `exited with ${status}` : `was ended by ${status}`;
      const message = `${subject} ${how}${said ? `: ${mask(said).slice(0, 300)}` : ""}`;
      throw new AbError(NOT_RUNNABLE.has(status) ? "not-runnable" : "command-failed", message);
    }
    if (!promised) return timedDocument(blank, startedAt, seconds);
    const problem = messageOf(unread).replace(outputFile, "{output}").replace(stdoutFile, "its output");
    throw new AbError("bad-result", `${subject} gave no result: ${mask(problem)}`, { cause: unread });
  };
}

function hasFailures({ cases }: ResultDocument): boolean {
  return cases.some(({ metrics }) => metrics.failed_requests?.value > 0);
}

export function isTimed({ tool }: ResultDocument): boolean {
  return tool === TIMED;
}

function timedDocument(blank: ResultDocument, startedAt: Date, seconds: number): ResultDocument {
  const built = buildCase({
    ...{ name: "whole command", source: "measured", params: {}, settings: {} },
    metrics: { wall_time_ms: { ...typicalMetric("ms"), better: "lower", primary: true } },
    measurements: [
      { startedAt, durationS: seconds, complete: true, values: { wall_time_ms: 1000 * seconds } },
    ],
  });
  return { ...blank, tool: TIMED, cases: [built.case] };
}

async function peek(path: string, where: "start" | "end"): Promise<string> {
  const position = where === "start" ? 0 : Math.max(0, (await stat(path)).size - PEEK_BYTES);
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(PEEK_BYTES), 0, PEEK_BYTES, position);
    return buffer.toString("utf8", 0, bytesRead);
  } finally {
    await file.close();
  }
}
