// From a suite's file to checked settings: chooses the profile, fills in the variables and applies the schema.
import { basename } from "node:path";
import type { z } from "zod";
import { CaptureError, unknownName } from "../error.js";
import type { CaptureSettings, SuiteSettings } from "../options.js";
import { type KeyPath, readSuiteFile, type SuiteFile } from "./file.js";
import { MAX_NAME_LENGTH, suiteSchema } from "./schema.js";
import type { LoadedSuite, SuiteIdentity } from "./types.js";
import { expandText, expandValue } from "./variables.js";

/** The keys that are read before the variables are filled in. */
const headerSchema = suiteSchema
  .pick({ format: true, name: true, vars: true, profiles: true, "profile-variable": true })
  .strip();

type SuiteHeader = z.output<typeof headerSchema>;

/** Needs none of the suite's variables to be set. */
export async function identifySuite(settings: SuiteSettings): Promise<SuiteIdentity> {
  const file = await readSuiteFile(settings.suite);
  return identify(file, applySchema(file, headerSchema, file.data), settings);
}

export async function loadSuite(settings: CaptureSettings): Promise<LoadedSuite> {
  const file = await readSuiteFile(settings.suite);
  const header = applySchema(file, headerSchema, file.data);
  const { name, profile } = identify(file, header, settings);
  const variables = variablesOf(file, header, profile, settings.vars ?? {});
  const { vars: _vars, profiles: _profiles, ...body } = file.data;
  const suite = applySchema(file, suiteSchema, expandValue(file, body, [], variables));
  return { name, profile, file, suite };
}

function identify(file: SuiteFile, header: SuiteHeader, settings: SuiteSettings): SuiteIdentity {
  const { profiles = {}, "profile-variable": variable } = header;
  const profileNames = Object.keys(profiles);
  const fromEnvironment = (variable && process.env[variable]?.trim()) || undefined;
  const profile = settings.profile ?? fromEnvironment ?? profileNames.at(0);
  if (profile !== undefined && !profileNames.includes(profile)) {
    const source = settings.profile === undefined ? `${variable}: ` : "";
    throw CaptureError.blameOption("profile", source + unknownName("profile", profile, profileNames));
  }
  return { name: header.name ?? nameFromPath(file.path), profile };
}

/** The file's name, made into one that the schema would accept. */
function nameFromPath(path: string): string {
  const stem = basename(path).replace(/\.(ya?ml|json)$/i, "");
  const name = stem.replace(/[^\w.-]+/g, "-").replace(/^[\W_]+/, "");
  return name.slice(0, MAX_NAME_LENGTH) || "suite";
}

/** A value that the user gave replaces the profile's, and the profile's replaces the one under `vars`. */
function variablesOf(
  file: SuiteFile,
  { vars = {}, profiles = {} }: SuiteHeader,
  profile: string | undefined,
  given: Readonly<Record<string, string>>,
): Map<string, string> {
  const declared = new Map<string, { value: string; keys: KeyPath }>();
  for (const [name, value] of Object.entries(vars)) declared.set(name, { value, keys: ["vars", name] });
  if (profile !== undefined) {
    for (const [name, value] of Object.entries(profiles[profile])) {
      declared.set(name, { value, keys: ["profiles", profile, name] });
    }
  }
  const variables = new Map(Object.entries(given));
  const unknown = [...variables.keys()].find((name) => !declared.has(name));
  if (unknown !== undefined) {
    throw CaptureError.blameOption("vars", unknownName("variable", unknown, declared.keys()));
  }
  for (const [name, { value, keys }] of declared) {
    // A variable's value may read the environment, but no other variable.
    if (!variables.has(name)) variables.set(name, expandText(file, value, keys, new Map()));
  }
  return variables;
}

function applySchema<Schema extends z.ZodType>(
  file: SuiteFile,
  schema: Schema,
  data: unknown,
): z.output<Schema> {
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  const { issues } = result.error;
  // A misspelt key also leaves the right one missing, and is the better thing to name.
  const misspelt = issues.find((issue) => issue.code === "unrecognized_keys");
  if (misspelt) throw file.errorAt([...misspelt.path, misspelt.keys[0]], misspelt.message);
  throw file.errorAt(issues[0].path, issues[0].message);
}
