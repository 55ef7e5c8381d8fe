import { inspect } from "node:util";
import { codeOf, errorData, flagOf, messageOf } from "@llmkit/core";
import { exitCodes } from "./exit.js";
import { openTerminal } from "./standard-streams.js";
import type { Terminal } from "./terminal.js";

// A launcher such as pnpm can pass on a Ctrl-C that this process has already received.
const SAME_KEYPRESS_MS = 1000;
const stopSignals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export interface CommandContext {
  terminal: Terminal;
  /** Aborts on Ctrl-C, SIGTERM or SIGHUP, with the signal's name as its reason. */
  signal: AbortSignal;
  /** The values that the user gave, by flag. An output is checked against every file that they name. */
  flags: Readonly<Record<string, unknown>>;
  /** How a message names each option, such as `--page-size` for `pageBytes`. */
  flagLabels: Readonly<Record<string, string>>;
  /** Tells the other ranks why this one stopped. */
  onError?(message: string): void;
}

export interface ErrorPolicy {
  verbose?: boolean;
  flags?: CommandContext["flags"];
  flagLabels?: CommandContext["flagLabels"];
  /** Error codes that mean bad usage or input. */
  usageCodes?: readonly string[];
  /** Flags that are not simply their option's name in kebab case. */
  flagNames?: Record<string, string>;
}

/** Runs a command's body, and sets the exit code from what it returns or throws. */
export async function runCommand(
  policy: ErrorPolicy,
  body: (context: CommandContext) => Promise<number>,
): Promise<void> {
  const terminal = openTerminal();
  const stop = new AbortController();
  let firstAt: number | undefined;
  const onSignal = (name: string): void => {
    firstAt ??= performance.now();
    if (performance.now() - firstAt > SAME_KEYPRESS_MS) process.exit(exitCodes.interrupted);
    stop.abort(name);
  };
  for (const name of stopSignals) process.on(name, onSignal);
  try {
    process.exitCode = await body({
      terminal,
      signal: stop.signal,
      flags: policy.flags ?? {},
      flagLabels: policy.flagLabels ?? {},
    });
  } catch (error) {
    const { line, exitCode } = stop.signal.aborted
      ? { line: "interrupted before anything was measured", exitCode: exitCodes.interrupted }
      : explainError(error, policy);
    terminal.note(line);
    if (policy.verbose && !stop.signal.aborted) terminal.trace(inspect(error));
    process.exitCode = exitCode;
  } finally {
    terminal.settle();
    for (const name of stopSignals) process.off(name, onSignal);
  }
}

/** One line, with the library's option turned into the user's flag. */
export function explainError(error: unknown, policy: ErrorPolicy): { line: string; exitCode: number } {
  const { option, problem } = errorData(error);
  let message = messageOf(error);
  if (option !== undefined) {
    const name = policy.flagLabels?.[option] ?? `--${policy.flagNames?.[option] ?? flagOf(option)}`;
    const isSubject = !policy.flagLabels && new RegExp(`^${option} (must|is|applies) `).test(message);
    if (problem !== undefined) message = `${name} ${problem}`;
    else message = isSubject ? name + message.slice(option.length) : `${message} (${name})`;
  }
  const isUsage =
    (error as { kind?: unknown } | null)?.kind === "usage" ||
    policy.usageCodes?.includes(codeOf(error) ?? "");
  return { line: `error: ${message}`, exitCode: isUsage ? exitCodes.usage : exitCodes.failed };
}
