// Turns an option table into yargs' flags, and what yargs parsed back into options.
import { flagOf, type Option, type OptionTable, type ValueType } from "@llmkit/core";
import type { Argv, Options } from "yargs";
import { UsageError } from "../exit.js";
import { defaultTextOf, placeholderOf } from "./flag-text.js";

/** The flag of an option that takes the arguments after `--`, and the key under which yargs keeps them. */
export const REST_FLAG = "--";

/** yargs 17.7 has this method, and its published types lack it. */
interface UsageConfigurable {
  usageConfiguration(configuration: { "hide-types": boolean }): void;
}

export interface Flag {
  /** The name that programs use, such as `pageBytes`. */
  optionName: string;
  /** The name without its dashes, such as `page-size`. */
  name: string;
  option: Option;
}

/** The table's options that the command line can give. */
export function flagsOf(table: OptionTable): Flag[] {
  return Object.entries(table).flatMap(([optionName, option]) => {
    const name = flagOf(optionName, option);
    return name === undefined ? [] : [{ optionName, name, option }];
  });
}

/** A command's name and positional arguments as yargs wants them, such as `merge <files..>`. */
export function usageOf(commandName: string, flags: readonly Flag[]): string {
  const positionals = flags.filter(({ option }) => option.isPositional);
  const words = positionals.map(({ name, option }) => {
    const word = option.type.takesManyWords ? `${name}..` : name;
    return option.isRequired ? `<${word}>` : `[${word}]`;
  });
  return [commandName, ...words].join(" ");
}

export function declareFlags(yargs: Argv, flags: readonly Flag[]): void {
  // yargs would label every flag `[string]`. Each description starts with what the flag takes instead.
  (yargs as Argv & UsageConfigurable).usageConfiguration({ "hide-types": true });
  for (const flag of flags) {
    if (flag.name === REST_FLAG) continue;
    const describe = describeFlag(flag.option);
    const coerce = (given: unknown): unknown => parseFlag(flag, given);
    if (flag.option.isPositional) {
      yargs.positional(flag.name, { type: "string", describe, coerce });
      continue;
    }
    const { type, aliases, group, isHidden } = flag.option;
    // A global flag would be accepted by the subcommands too, which would ignore it.
    const common: Options = { describe, alias: aliases, group, hidden: isHidden, global: false };
    const withValue: Options = { type: "string", requiresArg: true, array: type.takesManyWords, coerce };
    yargs.option(flag.name, { ...common, ...(type.placeholder ? withValue : { type: "boolean" }) });
  }
}

/** The values of the flags that were given, by flag. */
export function givenFlags(flags: readonly Flag[], parsed: Record<string, unknown>): Record<string, unknown> {
  const given: Record<string, unknown> = {};
  for (const flag of flags) {
    const value = parsed[flag.name];
    if (value === undefined) continue;
    given[flag.name] = flag.name === REST_FLAG ? parseFlag(flag, (value as unknown[]).map(String)) : value;
  }
  return given;
}

/** The same values by option. Defaults are left to the library, which must know what the user chose. */
export function givenOptions(
  flags: readonly Flag[],
  given: Record<string, unknown>,
): Record<string, unknown> {
  const options: Record<string, unknown> = {};
  for (const { optionName, name, option } of flags) {
    if (given[name] !== undefined) options[optionName] = option.isInverted ? !given[name] : given[name];
  }
  return options;
}

/** How a message names a flag: `--page-size`, `--`, or `<base>` for a positional argument. */
export function labelOf({ name, option }: Flag): string {
  if (option.isPositional) return `<${name}>`;
  return name === REST_FLAG ? name : `--${name}`;
}

function describeFlag(option: Option): string {
  const placeholder = option.isPositional ? undefined : placeholderOf(option);
  const choices = option.type.choices && `[${option.type.choices.join(", ")}]`;
  const defaultText = defaultTextOf(option);
  const parts = [placeholder, option.help, choices, defaultText && `[default: ${defaultText}]`];
  return parts.filter(Boolean).join(" ");
}

function parseFlag(flag: Flag, given: unknown): unknown {
  const { type } = flag.option;
  const texts = [given].flat();
  if (!type.combine) return parseText(flag, type, texts.at(-1));
  return type.combine(texts.map((text) => parseText(flag, type, text)));
}

function parseText(flag: Flag, type: ValueType<unknown>, text: unknown): unknown {
  const value = typeof text === "string" ? type.parse(text) : undefined;
  if (value !== undefined) return value;
  const shown = type.isSecret ? "" : `, got ${JSON.stringify(text)}`;
  throw new UsageError(`${labelOf(flag)} must be ${type.expects}${shown}`);
}
