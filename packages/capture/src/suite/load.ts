// From a suite's file to checked settings: chooses the profile, fills in variables and applies the schema.
import { basename } from "node:path";
import { split } from "shlex";
import type { z } from "zod";
import { invalidOption, unknownName } from "../error.js";
import type { CaptureOptions, SuiteOptions } from "../options.js";
import { type KeyPath, readSuiteFile, type SuiteFile } from "./file.js";
import { type Suite, suiteSchema } from "./schema.js";

const QUOTED_OR_COMMENT = /('[^']*'|"(?:\\.|[^"\\])*"|\\.)|(?<=^|\s)#.*/g;

const header = suiteSchema
  .pick({ format: true, name: true, vars: true, profiles: true, "profile-variable": true })
  .strip();

export interface SuiteIdentity {
  name: string;
  profile?: string;
}

export interface LoadedSuite extends SuiteIdentity {
  file: SuiteFile;
  suite: Suite;
}

/** Needs none of the suite's variables to be set. */
export async function identifySuite(options: SuiteOptions): Promise<SuiteIdentity> {
  const { name, profile } = identify(await readSuiteFile(options.suite), options);
  return { name, profile };
}

export async function loadSuite(options: CaptureOptions): Promise<LoadedSuite> {
  const file = await readSuiteFile(options.suite);
  const { name, profile, declared } = identify(file, options);
  const variables = new Map<string, string>();
  for (const [key, value] of Object.entries(options.vars ?? {})) {
    if (!declared.has(key)) throw invalidOption("vars", unknownName("variable", key, declared.keys()));
    variables.set(key, value);
  }
  for (const [key, { value, keys }] of declared) {
    if (!variables.has(key)) variables.set(key, fillText(file, value, keys, new Map()));
  }
  const { vars: _, profiles: __, ...rest } = file.data;
  return { name, profile, file, suite: parse(file, suiteSchema, fill(file, rest, [], variables)) };
}

type Declared = Map<string, { value: string; keys: KeyPath }>;

function identify(file: SuiteFile, options: SuiteOptions): SuiteIdentity & { declared: Declared } {
  const { name, vars = {}, profiles = {}, "profile-variable": variable } = parse(file, header, file.data);
  const names = Object.keys(profiles);
  const fromVariable = (variable && process.env[variable]?.trim()) || undefined;
  const profile: string | undefined = options.profile ?? fromVariable ?? names[0];
  if (profile !== undefined && !names.includes(profile)) {
    const source = options.profile === undefined ? `${variable}: ` : "";
    throw invalidOption("profile", source + unknownName("profile", profile, names));
  }
  const declared: Declared = new Map();
  for (const [key, value] of Object.entries(vars)) declared.set(key, { value, keys: ["vars", key] });
  for (const [key, value] of Object.entries(profiles[profile] ?? {})) {
    declared.set(key, { value, keys: ["profiles", profile, key] });
  }
  const stem = basename(file.path).replace(/\.(ya?ml|json)$/i, "");
  const fallback =
    stem
      .replace(/[^\w.-]+/g, "-")
      .replace(/^[\W_]+/, "")
      .slice(0, 64) || "suite";
  return { name: name ?? fallback, profile, declared };
}

function parse<Schema extends z.ZodType>(file: SuiteFile, schema: Schema, data: unknown): z.output<Schema> {
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  // A misspelt key also leaves the right one missing, and is the better thing to name.
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0];
  const keys = issue.code === "unrecognized_keys" ? [...issue.path, issue.keys[0]] : issue.path;
  throw file.errorAt(keys, issue.message);
}

function fill(file: SuiteFile, value: unknown, keys: KeyPath, variables: Map<string, string>): unknown {
  const isCommandLine = /^(command|flags|experiments,\d+,flags)$/.test(keys.join());
  // Split first, so that a variable's value stays one argument.
  if (isCommandLine && (typeof value === "string" || Array.isArray(value))) {
    return wordsOf(file, value, keys).map(([word, at]) => fill(file, word, [...keys, at], variables));
  }
  if (typeof value === "string") return fillText(file, value, keys, variables);
  if (Array.isArray(value)) return value.map((item, at) => fill(file, item, [...keys, at], variables));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, fill(file, item, [...keys, key], variables)]),
  );
}

/** Each argument, with the index of the item that it came from. An item may be a flag with its values. */
function wordsOf(file: SuiteFile, value: string | unknown[], keys: KeyPath): [unknown, number][] {
  return [value].flat().flatMap((item, at) => {
    if (typeof item !== "string" || (Array.isArray(value) && !/^--?\w[\w.-]*\s/.test(item)))
      return [[item, at]];
    try {
      return split(item.replace(QUOTED_OR_COMMENT, "$1")).map((word): [unknown, number] => [word, at]);
    } catch {
      throw file.errorAt(Array.isArray(value) ? [...keys, at] : keys, "has a quote that is not closed");
    }
  });
}

function fillText(file: SuiteFile, text: string, keys: KeyPath, variables: Map<string, string>): string {
  return text.replace(/\$(\$?)\{([\w.-]*)\}/g, (whole, escaped: string, name: string) => {
    if (escaped) return whole.slice(1);
    const value = name.startsWith("env.") ? process.env[name.slice(4)] : variables.get(name);
    if (typeof value === "string") return value;
    const problem = name.startsWith("env.")
      ? `the environment variable ${name.slice(4)} is not set`
      : `${unknownName("variable", name, variables.keys())}; \${env.NAME} reads the environment, and $\${ is a plain \${`;
    throw file.errorAt(keys, problem);
  });
}
