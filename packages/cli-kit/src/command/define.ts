// Makes a yargs command from an option table, so that an app names no flag a second time.
import type { OptionTable, ValueOf } from "@llmkit/core";
import type { CommandModule } from "yargs";
import { UsageError } from "../exit.js";
import { type Flag, flagsOf, REST_FLAG } from "./flag.js";
import { labelOf, usageOf } from "./flag-text.js";
import { type CommandContext, runCommand } from "./run.js";
import { declareFlags, givenFlags, givenOptions } from "./yargs-flags.js";

/** The options that the user gave, parsed and under the names that programs use. No default is filled in. */
export type GivenOptions<Table> = {
  [Name in keyof Table as Table[Name] extends { isRequired: true } ? Name : never]: ValueOf<Table[Name]>;
} & {
  [Name in keyof Table as Table[Name] extends { isRequired: true } ? never : Name]?: ValueOf<Table[Name]>;
};

export interface CommandDefinition<Table extends OptionTable> {
  name: string;
  describe: string;
  options: Table;
  /** What each example shows, by the arguments that follow the command's name. */
  examples?: Record<string, string>;
  subcommands?: readonly Command[];
  /** Returns the exit code. It should import its library only now, so that --help does not wait for it. */
  run(options: GivenOptions<Table>, context: CommandContext): Promise<number>;
}

/** A command to mount in a yargs program. The help, shell completion and the docs read its `flags` and `subcommands`. */
export interface Command extends CommandModule {
  name: string;
  describe: string;
  flags: readonly Flag[];
  examples: Readonly<Record<string, string>>;
  subcommands: readonly Command[];
}

export function defineCommand<Table extends OptionTable>(definition: CommandDefinition<Table>): Command {
  const { name, describe, examples = {}, subcommands = [] } = definition;
  const flags = flagsOf(definition.options);
  return {
    name,
    describe,
    flags,
    examples,
    subcommands,
    command: usageOf(name, flags),
    builder(yargs) {
      declareFlags(yargs, flags);
      const isProgram = (yargs as { $0?: unknown }).$0 === name;
      const start = isProgram ? name : `$0 ${name}`;
      for (const [args, purpose] of Object.entries(examples)) {
        yargs.example(`${start} ${args}`.trim(), purpose);
      }
      // A program's subcommands stand beside its default command, where `runApp` puts them.
      return isProgram ? yargs : yargs.command([...subcommands]);
    },
    handler(parsed) {
      const given = givenFlags(flags, parsed);
      const flagLabels = Object.fromEntries(flags.map((flag) => [flag.optionName, labelOf(flag)]));
      const options = givenOptions(flags, given);
      return runCommand({ common: options, flags: given, flagLabels }, async (context) => {
        const hasRest = Array.isArray(parsed[REST_FLAG]) && parsed[REST_FLAG].length > 0;
        if (hasRest && !(REST_FLAG in given)) throw new UsageError(`${name} takes nothing after --`);
        const missing = flags.find((flag) => flag.option.isRequired && !(flag.name in given));
        if (missing) throw new UsageError(`${labelOf(missing)} is required`);
        return definition.run(options as GivenOptions<Table>, context);
      });
    },
  };
}
