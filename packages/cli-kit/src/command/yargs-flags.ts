// Turns an option table into yargs' flags, and what yargs parsed back into options.
import type { ValueType } from "@llmkit/core";
import type { Argv, Options } from "yargs";
import { UsageError } from "../exit.js";
import { type Flag, REST_FLAG } from "./flag.js";
import { describeOption, labelOf, placeholderOf } from "./flag-text.js";

/** yargs 17.7 has this method, and its published types lack it. */
interface UsageConfigurable {
  usageConfiguration(configuration: { "hide-types": boolean }): void;
}

export function declareFlags(yargs: Argv, flags: readonly Flag[]): void {
  // yargs would label every flag `[string]`. Each description starts with what the flag takes instead.
  (yargs as Argv & UsageConfigurable).usageConfiguration({ "hide-types": true });
  for (const flag of flags) {
    if (flag.name === REST_FLAG) continue;
    const describe = describeFlag(flag);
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

/** For the help of another yargs program that mounts the command. llmkit's own programs use `formatHelp`. */
function describeFlag({ option }: Flag): string {
  return [placeholderOf(option), describeOption(option)].filter(Boolean).join(" ");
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
  const got = type.isSecret ? "" : `, got ${JSON.stringify(text)}`;
  throw new UsageError(`${labelOf(flag)} must be ${type.expects}${got}`);
}
