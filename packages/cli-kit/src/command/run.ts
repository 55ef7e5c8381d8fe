// Runs a command's body: turns Ctrl-C into an abort, and what the body returns or throws into an exit code.
import { inspect } from "node:util";
import { type ErrorData, errorData, flagOf, type OptionsOf } from "@llmkit/core";
import { exitCodeOfError, exitCodes } from "../exit.js";
import { openTerminal } from "../standard-streams.js";
import type { Terminal } from "../terminal.js";
import type { toolFlags } from "./common-flags.js";

/** A launcher such as pnpm can pass on a Ctrl-C that this process has already received. */
const SAME_KEYPRESS_MS = 1000;
const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** What the user typed. */
export interface Invocation {
  /** The flags that cli-kit reads itself, as far as the command has them. */
  common: OptionsOf<typeof toolFlags>;
  /** The values that the user gave, by flag. An output is checked against every file that they name. */
  flags: Readonly<Record<string, unknown>>;
  /** How a message names each option, such as `--page-size` for `pageBytes`. */
  flagLabels: Readonly<Record<string, string>>;
}

export interface CommandContext extends Invocation {
  terminal: Terminal;
  /** Aborts on Ctrl-C, SIGTERM or SIGHUP, with the signal's name as its reason. */
  signal: AbortSignal;
  /** Tells the other ranks why this one stopped. */
  onError?(message: string): void;
}

export async function runCommand(
  invocation: Invocation,
  body: (context: CommandContext) => Promise<number>,
): Promise<void> {
  const terminal = openTerminal();
  const stop = new AbortController();
  let firstSignalAt: number | undefined;
  const onSignal = (name: string): void => {
    firstSignalAt ??= performance.now();
    // A second Ctrl-C ends the process without waiting for it to clean up.
    if (performance.now() - firstSignalAt > SAME_KEYPRESS_MS) process.exit(exitCodes.interrupted);
    stop.abort(name);
  };
  for (const name of STOP_SIGNALS) process.on(name, onSignal);
  try {
    process.exitCode = await body({ ...invocation, terminal, signal: stop.signal });
  } catch (error) {
    if (stop.signal.aborted) {
      terminal.note("interrupted before anything was measured");
      process.exitCode = exitCodes.interrupted;
    } else {
      terminal.note(errorLine(errorData(error), invocation.flagLabels));
      if (invocation.common.verbose) terminal.trace(inspect(error));
      process.exitCode = exitCodeOfError(error);
    }
  } finally {
    terminal.settle();
    for (const name of STOP_SIGNALS) process.off(name, onSignal);
  }
}

/** One line for the user, which names the flag where the library names its option. */
export function errorLine(
  { message, option, problem }: ErrorData,
  flagLabels: Invocation["flagLabels"],
): string {
  if (option === undefined) return `error: ${message}`;
  const label = flagLabels[option] ?? `--${flagOf(option)}`;
  return problem === undefined ? `error: ${message} (${label})` : `error: ${label} ${problem}`;
}
