// Tells whether a command ran one of llmkit's benchmarks. Such a command must not be judged by its wall time, which
// says nothing about the server: under --duration it is always the same.
import { type RunFiles, readEnd, readStart } from "./run-files.js";

// After one of these words, a benchmark's name is that of its folder or its package.
const NOT_AFTER_FOLDER_WORD = /(?<!\b(?:cd|-C|--filter)\s+\S*)/;
const BENCHMARK_NAME =
  /\b(bench-(?:serving|expert|storage)|profile-decode|tune-(?:experts|serving))(?:\/dist\/bin\.js)?/;
// A benchmark that runs is followed by a flag other than --help or --version, or by the end of its command.
const FLAG_OR_END = /(?:\s+--(?!help|version)|\s*(?:$|['">|;&]))/;
const BENCHMARK_COMMAND = new RegExp(
  NOT_AFTER_FOLDER_WORD.source + BENCHMARK_NAME.source + FLAG_OR_END.source,
);

// This is how bench-serving, bench-expert and bench-storage begin the table of a case.
const BENCHMARK_TABLE = / \((?:measured|simulated)(?:, incomplete)?\)\r?\n(?:Requests: \d|Backend: |Engine )/;

/** What to call the benchmark in a message, or undefined if neither the command nor its output shows one. */
export async function findBenchmark(command: string, files: RunFiles): Promise<string | undefined> {
  const name = BENCHMARK_COMMAND.exec(command)?.[1];
  if (name) return name;
  // A script's command line does not name what it runs.
  const printed = [await readStart(files.stdout), await readEnd(files.stdout)];
  return printed.some((text) => BENCHMARK_TABLE.test(text)) ? "an llmkit benchmark" : undefined;
}
