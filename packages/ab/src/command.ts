import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { type Masker, messageOf } from "@llmkit/core";
import { type ProgramExit, runToEnd } from "@llmkit/launcher";
import { buildCase, type ResultDocument, typicalMetric } from "@llmkit/results";
import { AbError } from "./error.js";
import type { AbRun, Side } from "./options.js";
import { findResults, peek, type RunFiles } from "./results.js";

const TIMED = "command";
// The shell's own codes for a program that it cannot run, or find.
const NOT_RUNNABLE = new Set<ProgramExit["status"]>([126, 127]);
// One of llmkit's benchmarks as a program or a subcommand, followed by a flag other than --help, or by nothing.
const BENCHMARK =
  /(?<!\b(?:cd|-C|--filter)\s+\S*)\b(bench-(?:serving|expert|storage)|profile-decode|tune-experts)(?:\/dist\/bin\.js)?(?:\s+--(?!help|version)|\s*(?:$|['">|;&]))/;
// How bench-serving, bench-expert and bench-storage begin a case's table. A script does not name what it runs.
const BENCHMARK_TABLE = / \((?:measured|simulated)(?:, incomplete)?\)\r?\n(?:Requests: \d|Backend: |Engine )/;
const QUOTED_CHARACTERS = 300;

export interface CommandSetting {
  side: Side;
  scratch: string;
  /** What a timed command's document is made from. */
  blank: ResultDocument;
  masker: Masker;
  cwd?: string;
  timeoutMs?: number;
}

export function commandRunner(command: string, setting: CommandSetting): AbRun {
  return async ({ pair, signal }) => {
    const folder = await mkdtemp(join(setting.scratch, "run-"));
    const files: RunFiles = {
      stdout: join(folder, "stdout"),
      stderr: join(folder, "stderr"),
      output: join(folder, "result.json"),
      resultFolder: join(folder, "results"),
    };
    try {
      await mkdir(files.resultFolder);
      const startedAt = new Date();
      const line = command.replaceAll("{output}", files.output).replaceAll("{pair}", String(pair));
      const exit = await runShell(line, files, setting, signal);
      const documents = await resultsOf(command, exit, files, setting);
      return documents.length > 0 ? documents : timedDocument(setting.blank, startedAt, exit.seconds);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  };
}

async function runShell(
  line: string,
  files: RunFiles,
  { side, cwd, timeoutMs }: CommandSetting,
  signal: AbortSignal,
): Promise<ProgramExit> {
  const timeout = timeoutMs === undefined ? [] : [AbortSignal.timeout(timeoutMs)];
  try {
    return await runToEnd({
      argv: ["/bin/sh", "-c", line],
      env: { ...process.env, LLMKIT_RESULT_DIR: files.resultFolder },
      cwd,
      stdoutFile: files.stdout,
      stderrFile: files.stderr,
      signal: AbortSignal.any([signal, ...timeout]),
    });
  } catch (cause) {
    if (signal.aborted) throw cause;
    if (!timeout[0]?.aborted)
      throw new AbError("not-runnable", `cannot start the ${side} command: ${messageOf(cause)}`, { cause });
    const message = `the ${side} command ran for more than ${(timeoutMs ?? 0) / 1000} s`;
    throw new AbError("command-failed", message, { option: "timeoutMs" });
  }
}

/** Empty for a command that is to be judged by its time. */
async function resultsOf(
  command: string,
  { status }: ProgramExit,
  files: RunFiles,
  { side, masker }: CommandSetting,
): Promise<ResultDocument[]> {
  const subject = `the ${side} command`;
  const { documents, unreadable } = await findResults(files, command.includes("{output}"));
  const error = documents.find((document) => document.error)?.error;
  // A benchmark exits 1 for failed requests, and 3 for doubts. Its document tells of both.
  const isExplained = documents.length > 0 && (status === 3 || documents.some(hasFailures));
  if (error || (status !== 0 && !isExplained)) {
    const said = error?.message ?? (await peek(files.stderr, "end")).trim().split("\n").at(-1);
    const quote = said ? `: ${masker.mask(said).slice(0, QUOTED_CHARACTERS)}` : "";
    const code = NOT_RUNNABLE.has(status) ? "not-runnable" : "command-failed";
    throw new AbError(code, `${subject} ${describeEnding(status)}${quote}`);
  }
  if (unreadable) {
    const problem = messageOf(unreadable)
      .replace(files.output, "{output}")
      .replace(files.stdout, "its output");
    throw new AbError("bad-result", `${subject} gave no result: ${masker.mask(problem)}`, {
      cause: unreadable,
    });
  }
  // A benchmark's wall time says nothing of the server: under --duration it is always the same.
  const benchmark = documents.length === 0 && (await findBenchmark(command, files));
  if (benchmark) {
    const cause = "an older llmkit, sudo, ssh and containers do not pass it on";
    const message = `${subject} runs ${benchmark} but gave no result (${cause}); have it print the result with --json`;
    throw new AbError("bad-result", message);
  }
  return documents;
}

/** Names the benchmark that the command line or its output shows, if either shows one. */
async function findBenchmark(command: string, files: RunFiles): Promise<string | undefined> {
  const named = BENCHMARK.exec(command)?.[1];
  if (named) return named;
  const printed = [await peek(files.stdout, "start"), await peek(files.stdout, "end")];
  return printed.some((text) => BENCHMARK_TABLE.test(text)) ? "an llmkit benchmark" : undefined;
}

function describeEnding(status: ProgramExit["status"]): string {
  // A pipe gives the status of its last program, so a benchmark can fail under status 0.
  if (status === 0) return "failed";
  return typeof status === "number" ? `exited with ${status}` : `was ended by ${status}`;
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
