import { createRequire } from "node:module";
import { messageOf } from "@llmkit/core";
import type { Argv, CommandModule } from "yargs";
import type { Command } from "./command/define.js";
import { exitCodes } from "./exit.js";
import { openTerminal, watchStandardStreams } from "./standard-streams.js";

export interface AppOptions {
  /** Keeps what follows `--`, under that key, for a server. */
  passesOn?: boolean;
  subcommands?: CommandModule[];
}

/** The whole of an app's `bin`: runs its command on this process's arguments. */
export async function runApp<Flags>(
  command: CommandModule<object, Flags>,
  version: string,
  {
    passesOn = false,
    subcommands = [...((command as unknown as Partial<Command>).subcommands ?? [])],
  }: AppOptions = {},
): Promise<void> {
  watchStandardStreams();
  const name = String(command.command);
  // `pnpm start -- --flag` passes the dashes on, and yargs would ignore all that follows them.
  const viaStart = process.env.npm_lifecycle_event === "start";
  const args = process.argv
    .slice(2)
    .filter((arg, at) => arg !== "--" || (passesOn && !(viaStart && at === 0)));
  // Version 17 as CommonJS: its ES module and version 18 wrap help inside words, and 18 is slow to load.
  const yargs: (args: string[]) => Argv = createRequire(import.meta.url)("yargs/yargs");
  try {
    await yargs(args)
      .scriptName(name)
      .command({ ...command, command: "$0" })
      .command(subcommands)
      .parserConfiguration({ "dot-notation": false, "populate--": true, "parse-positional-numbers": false })
      .check((parsed) => checkSwitches(parsed, args))
      .detectLocale(false)
      .strict()
      .version(version)
      .help()
      .alias("help", "h")
      .wrap(Math.min(110, process.stdout.columns || 110))
      .fail(false)
      .exitProcess(false)
      .parseAsync();
  } catch (error) {
    const named = subcommands.some((each) => String(each.command).split(" ")[0] === args[0]);
    openTerminal().note(
      `error: ${usageProblem(error, args)}; see ${named ? `${name} ${args[0]}` : name} --help`,
    );
    process.exitCode = exitCodes.usage;
  }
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
      )
      .replace(
        /^Invalid values:\s+Argument: (.*), Given: (.*), Choices: (.*)/,
        "$1 must be one of $3, got $2",
      );
  }
  const typed = args
    .map((arg) => arg.split("=")[0])
    .filter((arg) => names.includes(arg.replace(/^--?(no-)?/, "")));
  return `unknown argument ${(typed.length > 0 ? typed : names).join(", ")}`;
}
