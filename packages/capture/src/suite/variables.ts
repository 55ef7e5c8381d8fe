// Fills in a suite's variables, and splits its command lines into arguments.
import { split } from "shlex";
import { unknownName } from "../error.js";
import type { KeyPath, SuiteFile } from "./file.js";

type Variables = ReadonlyMap<string, string>;

/** A reference to a variable. A second dollar sign in front makes it plain text. */
const REFERENCE = /\$(\$?)\{([\w.-]*)\}/g;
const ENV_PREFIX = "env.";
/** The keys whose values are command lines, joined by commas. */
const COMMAND_LINE_KEYS = /^(command|flags|experiments,\d+,flags)$/;
/** An item of a list that is a flag with its values, such as `--tp 2`. */
const FLAG_WITH_VALUES = /^--?\w[\w.-]*\s/;
/** Its group holds quoted or escaped text, in which a `#` starts no comment. */
const QUOTED_OR_COMMENT = /('[^']*'|"(?:\\.|[^"\\])*"|\\.)|(?<=^|\s)#.*/g;

/** Expands every text in `value`, which stands at `keys` in the suite. */
export function expandValue(file: SuiteFile, value: unknown, keys: KeyPath, variables: Variables): unknown {
  const expandChild = (child: unknown, key: PropertyKey): unknown =>
    expandValue(file, child, [...keys, key], variables);
  // A command line is split before it is expanded, so that a variable's value stays one argument.
  const isCommandLine = COMMAND_LINE_KEYS.test(keys.join());
  if (typeof value === "string") {
    if (!isCommandLine) return expandText(file, value, keys, variables);
    return splitWords(file, value, keys).map((word) => expandChild(word, 0));
  }
  if (Array.isArray(value)) {
    if (!isCommandLine) return value.map(expandChild);
    return value.flatMap((item, index) => {
      const hasSeveralWords = typeof item === "string" && FLAG_WITH_VALUES.test(item);
      const words = hasSeveralWords ? splitWords(file, item, [...keys, index]) : [item];
      return words.map((word) => expandChild(word, index));
    });
  }
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, expandChild(child, key)]));
}

export function expandText(file: SuiteFile, text: string, keys: KeyPath, variables: Variables): string {
  return text.replace(REFERENCE, (reference, secondDollar: string, name: string) => {
    if (secondDollar) return reference.slice(1);
    if (name.startsWith(ENV_PREFIX)) {
      const envName = name.slice(ENV_PREFIX.length);
      const value = process.env[envName];
      if (typeof value === "string") return value;
      throw file.errorAt(keys, `the environment variable ${envName} is not set`);
    }
    const value = variables.get(name);
    if (value !== undefined) return value;
    const unknown = unknownName("variable", name, variables.keys());
    throw file.errorAt(keys, `${unknown}; \${env.NAME} reads the environment, and $\${ is a plain \${`);
  });
}

/** Splits as a shell would, and leaves out comments. */
function splitWords(file: SuiteFile, line: string, keys: KeyPath): string[] {
  try {
    return split(line.replace(QUOTED_OR_COMMENT, "$1"));
  } catch {
    throw file.errorAt(keys, "has a quote that is not closed");
  }
}
