// Numbers are parsed here, from strings: yargs would take `abc` as NaN, `0x10` as 16 and an empty value as 0.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { parseRanges } from "@llmkit/core";
import { UsageError } from "../exit.js";

export interface Flag<Value> {
  type: "string";
  requiresArg: true;
  describe: string;
  defaultDescription?: string;
  values?: readonly string[];
  coerce(text: unknown): Value;
}

/** Returns the value, or undefined if `text` is not what `expects` describes. */
export interface Parser<Value> {
  expects: string;
  /** Keeps a bad value out of the error. */
  secret?: boolean;
  /** All that it takes, for shell completion. */
  values?: readonly string[];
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
    values: parser.values,
    // A flag that is given twice takes its last value.
    coerce: (given) => parseValue(name, parser, [given].flat().at(-1)),
  };
}

/** A flag that can be given several times, or with several values. */
export function repeatedFlag<Value>(name: string, parser: Parser<Value>, describe: string): Flag<Value[]> {
  const coerce = (given: unknown): Value[] => [given].flat().map((text) => parseValue(name, parser, text));
  return { type: "string", array: true, requiresArg: true, describe, coerce } as Flag<Value[]>;
}

export function toggle(describe: string): { type: "boolean"; describe: string } {
  return { type: "boolean", describe };
}

function parseValue<Value>(name: string, parser: Parser<Value>, text: unknown): Value {
  const value = typeof text === "string" ? parser.parse(text) : undefined;
  if (value !== undefined) return value;
  throw new UsageError(
    `--${name} must be ${parser.expects}${parser.secret ? "" : `, got ${JSON.stringify(text)}`}`,
  );
}

export const integer: Parser<number> = {
  expects: "a whole number",
  parse: (text) => (/^\s*[+-]?\d+(_\d+)*\s*$/.test(text) ? Number(text.replaceAll("_", "")) : undefined),
};

/** Also takes `inf`. */
export const decimal: Parser<number> = {
  expects: "a number",
  parse(text) {
    if (/^\s*inf(inity)?\s*$/i.test(text)) return Infinity;
    return /^\s*-?(\d+\.?\d*|\.\d+)(e-?\d+)?\s*$/i.test(text) ? Number(text) : undefined;
  },
};

const msPerUnit: Record<string, number> = { "": 1000, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Gives milliseconds. */
export const seconds: Parser<number> = {
  expects: "a time from 1ms to 24h, such as 90, 1.5s or 10m",
  parse(text) {
    const [, amount, unit] = /^\s*(\d+\.?\d*|\.\d+) ?(ms|s|m|h|)\s*$/.exec(text) ?? [];
    const ms = Math.round(Number(amount) * msPerUnit[unit]);
    return ms >= 1 && ms <= 86_400_000 ? ms : undefined;
  },
};

/** Gives bytes. `16M` and `16MiB` are binary, as in fio, and `16MB` is decimal. */
export const size: Parser<number> = {
  expects: "a size in whole bytes, such as 4096, 16M, 16MiB or 1.5 GB",
  parse(text) {
    const [, amount, prefix, unit] =
      /^\s*(\d+(?:_\d+)*\.?\d*|\.\d+)\s*(?:([kmgtp])(ib?|b|)|b|)\s*$/i.exec(text) ?? [];
    const power = prefix ? "kmgtp".indexOf(prefix.toLowerCase()) + 1 : 0;
    const exact = Number(amount?.replaceAll("_", "")) * (unit?.toLowerCase() === "b" ? 1000 : 1024) ** power;
    // `1.1 GiB` is meant, and is no whole number of bytes; `1.5` is a size whose unit was forgotten.
    const bytes = prefix ? Math.round(exact) : exact;
    return Number.isSafeInteger(bytes) ? bytes : undefined;
  },
};

export const ranges: Parser<number[]> = { expects: "numbers or ranges, such as 0-3,8", parse: parseRanges };

export const jsonObject: Parser<Record<string, unknown>> = {
  expects: `a JSON object, such as '{"top_p": 0.9}'`,
  secret: true,
  parse(text) {
    try {
      return text.trim().startsWith("{") ? JSON.parse(text) : undefined;
    } catch {
      return undefined;
    }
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

/** A path if something is there, and else a name on the hub. */
export const pathOrName: Parser<string> = {
  expects: "a path or a name",
  parse(text) {
    const local = path.parse(text);
    return local && existsSync(local) ? local : word.parse(text);
  },
};

export const assignment: Parser<[string, string]> = {
  expects: "NAME=VALUE",
  secret: true,
  parse: (text) => /^([^=\s]+)=(.*)$/s.exec(text)?.slice(1) as [string, string] | undefined,
};

/** A bare name is looked for on PATH, as a shell would. */
export const program: Parser<string> = {
  ...path,
  parse: (text) => (text.includes("/") ? path : word).parse(text),
};

export function oneOf<const Choice extends string>(...choices: Choice[]): Parser<Choice> {
  return {
    expects: `one of ${choices.join(", ")}`,
    values: choices,
    parse: (text) => choices.find((choice) => choice === text.trim().toLowerCase()),
  };
}

export function listOf<Value>(item: Parser<Value>): Parser<Value[]> {
  return {
    expects: `${item.expects}, or several with commas between`,
    values: item.values,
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
