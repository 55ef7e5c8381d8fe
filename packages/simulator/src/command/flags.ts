// Reads the command line by the option table. A driver may not depend on cli-kit, so this uses Node's parser.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { codeOf, flagOf, messageOf, type Option, type OptionsOf, showGiven } from "@llmkit/core";
import { SimulatorError } from "../error.js";
import { faultKinds } from "../faults.js";
import { commandOptions, type SimulatorOptions } from "../option-table.js";

export interface CommandLine {
  options: SimulatorOptions;
  help?: boolean;
  version?: boolean;
}

interface Flag {
  optionName: string;
  /** The name without its dashes. */
  name: string;
  option: Option;
}

const flags: Flag[] = Object.entries<Option>(commandOptions).flatMap(([optionName, option]) => {
  const name = flagOf(optionName, option);
  return name === undefined ? [] : [{ optionName, name, option }];
});

export function parseFlags(args: string[]): CommandLine {
  const { help, version, verbose: _, tlsKey, tlsCert, ...given } = givenOptions(args);
  const options: SimulatorOptions = { port: commandOptions.port.default, ...given };
  if (tlsKey || tlsCert) options.tls = { key: readPem("tlsKey", tlsKey), cert: readPem("tlsCert", tlsCert) };
  return { options, help, version };
}

export function helpText(): string {
  const usages = flags.map(({ name, option: { type } }) =>
    type.placeholder ? `--${name} <${type.placeholder}>` : `--${name}`,
  );
  const width = Math.max(...usages.map((usage) => usage.length));
  return [
    "Usage: llmkit-simulator [flags]",
    "",
    "An OpenAI- and SGLang-compatible server with known timing.",
    "",
    ...flags.map(({ option }, index) => `  ${usages[index].padEnd(width)}  ${describe(option)}`),
    "",
    `Fault kinds: ${faultKinds.join(", ")}`,
    "",
  ].join("\n");
}

/** An error's message, naming the flag in place of the option. */
export function inFlagTerms({ option, problem, message }: SimulatorError): string {
  if (option === undefined || problem === undefined) return message;
  const label = option === "tls" ? "--tls-key and --tls-cert" : `--${flagOf(option)}`;
  return `${label} ${problem}`;
}

function describe({ type, help, default: value, defaultText }: Option): string {
  const parts = [help];
  if (type.choices) parts.push(`[${type.choices.join(", ")}]`);
  const isSwitch = type.placeholder === undefined;
  if (defaultText !== undefined) parts.push(`[default: ${defaultText}]`);
  else if (value !== undefined && !isSwitch) parts.push(`[default: ${type.format?.(value) ?? value}]`);
  return parts.join(" ");
}

function givenOptions(args: string[]): OptionsOf<typeof commandOptions> {
  const values = splitArguments(args);
  const given: Record<string, unknown> = {};
  for (const flag of flags) {
    const value = values[flag.name];
    if (typeof value === "string") given[flag.optionName] = parseValue(flag, value);
    else if (value) given[flag.optionName] = !flag.option.isInverted;
  }
  return given;
}

function splitArguments(args: string[]): Record<string, unknown> {
  const options: Record<string, { type: "string" | "boolean" }> = {};
  for (const { name, option } of flags) {
    options[name] = { type: option.type.placeholder ? "string" : "boolean" };
  }
  try {
    return parseArgs({ args, options }).values;
  } catch (cause) {
    // A stray word may be part of a key, so the message does not repeat it.
    const isStrayWord = codeOf(cause) === "ERR_PARSE_ARGS_UNEXPECTED_POSITIONAL";
    const problem = isStrayWord ? "every value needs a flag before it" : messageOf(cause).split(/\.\s/)[0];
    throw new SimulatorError("invalid-option", `${problem}; see --help`, { cause });
  }
}

function parseValue({ optionName, option: { type } }: Flag, text: string): unknown {
  const value = type.parse(text);
  if (value !== undefined) return value;
  const got = type.isSecret ? "" : `, got ${showGiven(text)}`;
  throw SimulatorError.invalidOption(optionName, `must be ${type.expects}${got}`);
}

/** A missing flag gives no bytes, which the check of `tls` refuses. */
function readPem(optionName: string, path: string | undefined): Uint8Array {
  if (path === undefined) return new Uint8Array();
  try {
    return readFileSync(path);
  } catch (error) {
    // The path may be a key that was given in place of its file, so only the error's code is shown.
    throw SimulatorError.invalidOption(optionName, `must be a readable file: ${codeOf(error)}`);
  }
}
