// Runs one side's shell command once, and turns what it gave into result documents.
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { type Masker, messageOf } from "@llmkit/core";
import { type ProgramExit, runToEnd } from "@llmkit/launcher";
import type { ResultDocument } from "@llmkit/results";
import { AbError } from "./error.js";
import { findBenchmark } from "./find-benchmark.js";
import { findResults } from "./find-results.js";
import { prepareRunFiles, type RunFiles, readEnd } from "./run-files.js";
import type { AbRun, Side } from "./types.js";
import { wallTimeDocument } from "./wall-time.js";

type ExitStatus = ProgramExit["status"];

// The shell exits with these for a program that it cannot run, and for one that it cannot find.
const NOT_RUNNABLE_STATUSES = new Set<ExitStatus>([126, 127]);
// An llmkit tool exits with this under --strict when its figures are inconclusive.
const INCONCLUSIVE_STATUS = 3;
const MAX_QUOTED_CHARACTERS = 300;

export interface CommandSetup {
  side: Side;
  /** Each run gets a folder of its own in this one. */
  scratch: string;
  /** A document without cases, for a command that is judged by its wall time. */
  blank: ResultDocument;
  masker: Masker;
  cwd?: string;
  timeoutMs?: number;
}

export function commandRunner(command: string, setup: CommandSetup): AbRun {
  return async ({ pair, signal }) => {
    const folder = await mkdtemp(join(setup.scratch, "run-"));
    try {
      const files = await prepareRunFiles(folder);
      const startedAt = new Date();
      const line = command.replaceAll("{output}", files.output).replaceAll("{pair}", String(pair));
      const { status, seconds } = await runShell(line, files, setup, signal);

      const { documents, readError } = await findResults(files, command.includes("{output}"));
      await throwIfFailed(status, documents, files, setup);
      if (readError) throw unreadableResult(readError, files, setup);
      if (documents.length > 0) return documents;

      const benchmark = await findBenchmark(command, files);
      if (benchmark) throw missingResult(benchmark, setup);
      return wallTimeDocument(setup.blank, startedAt, seconds);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  };
}

async function runShell(
  line: string,
  files: RunFiles,
  { side, cwd, timeoutMs }: CommandSetup,
  signal: AbortSignal,
): Promise<ProgramExit> {
  const timeout = timeoutMs === undefined ? undefined : AbortSignal.timeout(timeoutMs);
  try {
    return await runToEnd({
      argv: ["/bin/sh", "-c", line],
      env: { ...process.env, LLMKIT_RESULT_DIR: files.resultFolder },
      cwd,
      stdoutFile: files.stdout,
      stderrFile: files.stderr,
      signal: timeout ? AbortSignal.any([signal, timeout]) : signal,
    });
  } catch (cause) {
    if (signal.aborted) throw cause;
    if (timeoutMs !== undefined && timeout?.aborted) {
      const message = `the ${side} command ran for more than ${timeoutMs / 1000} s`;
      throw new AbError("command-failed", message, { option: "timeoutMs" });
    }
    throw new AbError("not-runnable", `cannot start the ${side} command: ${messageOf(cause)}`, { cause });
  }
}

async function throwIfFailed(
  status: ExitStatus,
  documents: readonly ResultDocument[],
  files: RunFiles,
  { side, masker }: CommandSetup,
): Promise<void> {
  const error = documents.find((document) => document.error)?.error;
  // A benchmark also exits with a status for failed requests and for doubts. Its document tells of both, and the
  // comparison judges them.
  const isExplained =
    documents.length > 0 && (status === INCONCLUSIVE_STATUS || documents.some(hasFailedRequests));
  if (!error && (status === 0 || isExplained)) return;

  const reason = error?.message ?? (await lastLineOf(files.stderr));
  const quote = reason ? `: ${masker.mask(reason).slice(0, MAX_QUOTED_CHARACTERS)}` : "";
  const code = NOT_RUNNABLE_STATUSES.has(status) ? "not-runnable" : "command-failed";
  throw new AbError(code, `the ${side} command ${describeEnding(status)}${quote}`);
}

function hasFailedRequests({ cases }: ResultDocument): boolean {
  return cases.some(({ metrics }) => metrics.failed_requests?.value > 0);
}

async function lastLineOf(path: string): Promise<string | undefined> {
  return (await readEnd(path)).trim().split("\n").at(-1);
}

function describeEnding(status: ExitStatus): string {
  // A pipe gives the status of its last program, so a benchmark can fail under status 0.
  if (status === 0) return "failed";
  return typeof status === "number" ? `exited with ${status}` : `was ended by ${status}`;
}

function unreadableResult(cause: unknown, files: RunFiles, { side, masker }: CommandSetup): AbError {
  // The scratch files are gone by the time the user reads this, so the message does not name them.
  const reason = messageOf(cause).replace(files.output, "{output}").replace(files.stdout, "its output");
  return new AbError("bad-result", `the ${side} command gave no result: ${masker.mask(reason)}`, { cause });
}

function missingResult(benchmark: string, { side }: CommandSetup): AbError {
  const cause = "an older llmkit, sudo, ssh and containers do not pass it on";
  const message = `the ${side} command runs ${benchmark} but gave no result (${cause}); have it print the result with --json`;
  return new AbError("bad-result", message);
}
