import { createRequire } from "node:module";
import { messageOf } from "@llmkit/core";
import type { Argv } from "yargs";
import type { Command } from "./command/define.js";
import { REST_FLAG } from "./command/yargs-flags.js";
import { exitCodes } from "./exit.js";
import { openTerminal, watchStandardStreams } from "./standard-streams.js";

/** Help is wrapped to the terminal, but no wider than this. */
const MAX_HELP_COLUMNS = 110;

/** The whole of an app's `bin`: runs its command on this process's arguments. */
export async function runApp(command: Command, version: string): Promise<void> {
  watchStandardStreams();
  const typed = process.argv.slice(2);
  const firstWord = typed.find((arg) => arg !== REST_FLAG);
  const subcommand = command.subcommands.find(({ name }) => name === firstWord);
  const args = withoutStrayDashes(typed, takesRest(command) || takesRest(subcommand));
  const hasSubcommands = command.subcommands.length > 0;
  // This is version 17 as CommonJS: its ES module and version 18 wrap help inside words, and 18 is slow to load.
  const yargs: (args: string[]) => Argv = createRequire(import.meta.url)("yargs/yargs");
  try {
    const parser = yargs(args).scriptName(command.name);
    // With its description, the program would be listed among its own subcommands.
    if (hasSubcommands) parser.usage(`\n${command.describe}`);
    await parser
      .command({ ...command, command: "$0", describe: hasSubcommands ? false : command.describe })
      .command([...command.subcommands])
      .parserConfiguration({ "dot-notation": false, "populate--": true, "parse-positional-numbers": false })
      .check((parsed) => checkSwitches(parsed, args))
      .detectLocale(false)
      .strict()
      .version(version)
      .help()
      .alias("help", "h")
      .wrap(Math.min(MAX_HELP_COLUMNS, process.stdout.columns || MAX_HELP_COLUMNS))
      .fail(false)
      .exitProcess(false)
      .parseAsync();
  } catch (error) {
    const helpCommand = subcommand ? `${command.name} ${subcommand.name}` : command.name;
    openTerminal().note(`error: ${usageProblem(error, args)}; see ${helpCommand} --help`);
    process.exitCode = exitCodes.usage;
  }
}

function takesRest(command?: Command): boolean {
  return command?.flags.some(({ name }) => name === REST_FLAG) ?? false;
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
    if (arg === "--") break;
    const [, name, value] = /^--([\w-]+)=(.*)$/.exec(arg) ?? [];
    if (typeof parsed[name] === "boolean" && value !== "true" && value !== "false") {
      throw new Error(`--${name} takes no value; write --${name} or --no-${name}`);
    }
  }
  return true;
}

/** yargs lists each unknown flag without its dashes, and again in camel case. */
function usageProblem(error: unknown, args: readonly string[]): string {
  const message = messageOf(error);
  const names = /^Unknown arguments?: (.*)/.exec(message)?.[1].split(", ");
  if (!names) {
    return message
      .replace(/^Not enough arguments following: (.*)/, "--$1 needs a value")
      .replace(
        /^Not enough non-option arguments: got (\d+), need at least (\d+)/,
        "got $1 of the $2 arguments needed",
      );
  }
  const typed = args
    .map((arg) => arg.split("=")[0])
    .filter((arg) => names.includes(arg.replace(/^--?(no-)?/, "")));
  return `unknown argument ${(typed.length > 0 ? typed : names).join(", ")}`;
}
