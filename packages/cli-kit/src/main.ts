import { createRequire } from "node:module";
import { messageOf } from "@llmkit/core";
import type { Argv } from "yargs";
import type { Command } from "./command/define.js";
import { REST_FLAG } from "./command/flag.js";
import { labelOf } from "./command/flag-text.js";
import { formatHelp } from "./command/help.js";
import { exitCodes } from "./exit.js";
import { openTerminal, watchStandardStreams, writeOwnText } from "./standard-streams.js";

/** Help is wrapped to the terminal, but no wider than this. */
const MAX_HELP_COLUMNS = 110;

/** The whole of an app's `bin`: runs its command on this process's arguments. */
export async function runApp(command: Command, version: string): Promise<void> {
  watchStandardStreams();
  const typed = process.argv.slice(2);
  const words = typed.filter((arg) => arg !== REST_FLAG);
  const path = commandPath(command, words);
  const typedName = path.map(({ name }) => name).join(" ");
  const args = withoutStrayDashes(typed, path.some(takesRest));
  const isHelpWord = words[path.length - 1] === "help" && words.length === path.length;
  if (isHelpWord || asksForHelp(args)) {
    const columns = Math.min(MAX_HELP_COLUMNS, process.stdout.columns || MAX_HELP_COLUMNS);
    writeOwnText(formatHelp(path[path.length - 1], typedName, columns));
    return;
  }

  // This is version 17 as CommonJS, because version 18 is slow to load.
  const yargs: (args: string[]) => Argv = createRequire(import.meta.url)("yargs/yargs");
  try {
    await yargs(args)
      .scriptName(command.name)
      .command({ ...command, command: "$0" })
      .command([...command.subcommands])
      .parserConfiguration({ "dot-notation": false, "populate--": true, "parse-positional-numbers": false })
      .check((parsed) => checkSwitches(parsed, args))
      .detectLocale(false)
      .strict()
      .version(version)
      .help(false)
      .fail(false)
      .exitProcess(false)
      .parseAsync();
  } catch (error) {
    const problem = usageProblem(error, args, path[path.length - 1]);
    openTerminal().note(`error: ${problem}; see ${typedName} --help`);
    process.exitCode = exitCodes.usage;
  }
}

/** The command, and the subcommands below it that the first words name. */
function commandPath(command: Command, [firstWord, ...otherWords]: readonly string[]): Command[] {
  const subcommand = command.subcommands.find(({ name }) => name === firstWord);
  return subcommand ? [command, ...commandPath(subcommand, otherWords)] : [command];
}

function takesRest({ flags }: Command): boolean {
  return flags.some(({ name }) => name === REST_FLAG);
}

/** A `--help` after `--` is the server's. */
function asksForHelp(args: readonly string[]): boolean {
  const own = args.includes(REST_FLAG) ? args.slice(0, args.indexOf(REST_FLAG)) : args;
  return own.includes("--help") || own.includes("-h");
}

/** `pnpm start -- --flag` passes the dashes on, and yargs would ignore all that follows them. */
function withoutStrayDashes(args: readonly string[], isRestTaken: boolean): string[] {
  if (!isRestTaken) return args.filter((arg) => arg !== REST_FLAG);
  const isViaStart = process.env.npm_lifecycle_event === "start";
  return args.slice(isViaStart && args[0] === REST_FLAG ? 1 : 0);
}

/** yargs reads `--merge=on`, like any value but `true`, as false. */
function checkSwitches(parsed: Record<string, unknown>, args: readonly string[]): true {
  for (const arg of args) {
    if (arg === REST_FLAG) break;
    const [, name, value] = /^--([\w-]+)=(.*)$/.exec(arg) ?? [];
    if (typeof parsed[name] === "boolean" && value !== "true" && value !== "false") {
      throw new Error(`--${name} takes no value; write --${name} or --no-${name}`);
    }
  }
  return true;
}

/** Rewords a complaint of yargs, so that it names the flag or argument as the help does. */
function usageProblem(error: unknown, args: readonly string[], { flags }: Command): string {
  const message = messageOf(error);
  const givenCount = /^Not enough non-option arguments: got (\d+)/.exec(message)?.[1];
  if (givenCount !== undefined) {
    const missing = flags.filter(({ option }) => option.isPositional).slice(Number(givenCount));
    return `missing ${missing.map(labelOf).join(" and ") || "an argument"}`;
  }
  // yargs lists each unknown flag without its dashes, and again in camel case.
  const names = /^Unknown arguments?: (.*)/.exec(message)?.[1].split(", ");
  if (!names) return message.replace(/^Not enough arguments following: (.*)/, "--$1 needs a value");
  const typed = args
    .map((arg) => arg.split("=")[0])
    .filter((arg) => names.includes(arg.replace(/^--?(no-)?/, "")));
  return `unknown argument ${(typed.length > 0 ? typed : names).join(", ")}`;
}
