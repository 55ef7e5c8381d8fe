// Numbers are parsed here, from strings: yargs would take `abc` as NaN, `0x10` as 16 and an empty value as 0.
import { homedir } from "node:os";
import { resolve } from "node:path";
import { UsageError } from "./exit.js";

export interface Flag<Value> {
  type: "string";
  requiresArg: true;
  describe: string;
  defaultDescription?: string;
  coerce(text: unknown): Value;
}

/** Returns the value, or undefined if `text` is not what `expects` describes. */
export interface Parser<Value> {
  expects: string;
  parse(text: string): Value | undefined;
}

/** A flag with a value, for yargs' `options`. The default is for the help only: the library applies it. */
export function flag<Value>(
  name: string,
  parser: Parser<Value>,
  describe: string,
  shown?: string | number,
): Flag<Value> {
  return {
    type: "string",
    requiresArg: true,
    describe,
    defaultDescription: shown?.toString(),
    coerce(text) {
      const value = typeof text === "string" ? parser.parse(text) : undefined;
      if (value !== undefined) return value;
      throw new UsageError(`--${name} must be ${parser.expects}, got ${JSON.stringify(text)}`);
    },
  };
}

export const integer: Parser<number> = {
  expects: "a whole number",
  parse: (text) => (/^\s*[+-]?\d+(_\d+)*\s*$/.test(text) ? Number(text.replaceAll("_", "")) : undefined),
};

/** Gives milliseconds. */
export const seconds: Parser<number> = {
  expects: "a number of seconds from 0.001 to 86400",
  parse(text) {
    const value = /^\s*(\d+\.?\d*|\.\d+)s?\s*$/.test(text) ? Number.parseFloat(text) : 0;
    return value >= 0.001 && value <= 86_400 ? Math.round(value * 1000) : undefined;
  },
};

export const word: Parser<string> = { expects: "a name", parse: (text) => text.trim() || undefined };

/** Absolute, from the folder that the user typed in. */
export const path: Parser<string> = {
  expects: "a path",
  parse(text) {
    if (text === "" || text === "-") return undefined;
    // Shells leave the tilde of `--output=~/x` alone. A trailing slash is kept, since it names a folder.
    const absolute = resolve(
      typedInFolder(),
      text.replace(/^~(?=\/)/, () => homedir()),
    );
    return text.endsWith("/") ? `${absolute}/` : absolute;
  },
};

export function oneOf<const Choice extends string>(...choices: Choice[]): Parser<Choice> {
  return {
    expects: `one of ${choices.join(", ")}`,
    parse: (text) => choices.find((choice) => choice === text.trim().toLowerCase()),
  };
}

export function listOf<Value>(item: Parser<Value>): Parser<Value[]> {
  return {
    expects: `${item.expects}, or several with commas between`,
    parse(text) {
      const items = text.replace(/,\s*$/, "").split(",");
      // `1,024` is one number with a thousands mark, which must not run as 1 and 24.
      if (items.length > 1 && items.some((each) => /^0\d/.test(each))) return undefined;
      const values = items.map(item.parse);
      return values.includes(undefined) ? undefined : (values as Value[]);
    },
  };
}

/** `pnpm start` moves to the app's folder. Under a user's own script, the working folder is theirs to choose. */
function typedInFolder(): string {
  const { INIT_CWD, npm_package_name, npm_lifecycle_event } = process.env;
  const viaStart = npm_lifecycle_event === "start" && npm_package_name?.startsWith("@llmkit/");
  return viaStart && INIT_CWD ? INIT_CWD : process.cwd();
}

/** The flags that every app has. */
export const sharedFlags = {
  json: { type: "boolean", describe: "Print the result document and nothing else" },
  output: flag("output", path, "Save the result document to this file"),
  seed: flag("seed", integer, "Fixes the weights, the inputs and their order", 1),
  repeat: flag("repeat", integer, "Times to measure each case", 1),
  "dry-run": { type: "boolean", describe: "Print the plan and its cost, and run nothing" },
  strict: { type: "boolean", describe: "Exit 3 when the figures are inconclusive" },
  verbose: { type: "boolean", describe: "Show stack traces with errors" },
} as const;
