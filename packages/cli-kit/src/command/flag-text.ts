// How the help, the docs and error messages show a flag.
import type { Option } from "@llmkit/core";
import { type Flag, REST_FLAG } from "./flag.js";

/** Such as `<size>` or `<n,…>`. A switch has none, and a positional argument's name is its own. */
export function placeholderOf({ type, isPositional }: Option): string | undefined {
  return type.placeholder && !isPositional ? `<${type.placeholder}>` : undefined;
}

/** The default as a user would type it. A switch that is off until it is given shows none. */
export function defaultTextOf(option: Option): string | undefined {
  if (option.defaultText !== undefined) return option.defaultText;
  if (option.default === undefined) return undefined;
  const value = option.isInverted ? !option.default : option.default;
  if (value === false) return undefined;
  return option.type.format?.(value) ?? String(value);
}

/** How a message names a flag: `--page-size`, `--`, or `<base>` for a positional argument. */
export function labelOf({ name, option }: Flag): string {
  if (option.isPositional) return `<${name}>`;
  return name === REST_FLAG ? name : `--${name}`;
}

/** A command's name and positional arguments, such as `merge <files..>`. */
export function usageOf(commandName: string, flags: readonly Flag[]): string {
  const positionals = flags.filter(({ option }) => option.isPositional);
  const words = positionals.map(({ name, option }) => {
    const word = option.type.takesManyWords ? `${name}..` : name;
    return option.isRequired ? `<${word}>` : `[${word}]`;
  });
  return [commandName, ...words].join(" ");
}

/** The flag with what it takes, and then its aliases: `--output <path>` and `-o`. */
export function spellingsOf(flag: Flag): string[] {
  const usage = [labelOf(flag), placeholderOf(flag.option)].filter(Boolean).join(" ");
  const aliases = (flag.option.aliases ?? []).map((alias) =>
    alias.length === 1 ? `-${alias}` : `--${alias}`,
  );
  return [usage, ...aliases];
}

/** The option's help, followed by its choices and its default. */
export function describeOption(option: Option): string {
  const parts = [option.help];
  if (option.type.choices) parts.push(`[${option.type.choices.join(", ")}]`);
  const defaultText = option.isRequired ? undefined : defaultTextOf(option);
  if (defaultText) parts.push(`[default: ${defaultText}]`);
  if (option.isRequired && !option.isPositional) parts.push("[required]");
  return parts.join(" ");
}
