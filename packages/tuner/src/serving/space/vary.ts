// Reads one `--vary`. An error names the flag and never quotes a value, which could be a key.
import { TunerError } from "../../error.js";

export const MAX_VALUES = 256;
/** This many decimals hide the rounding of a sum such as 0.8 + 0.05 or -0.3 + 3 * 0.1. */
const RANGE_DECIMALS = 10;

const NAME = /^(env:)?(-{0,2}[A-Za-z_][\w.-]*)$/;
const VARIABLE_NAME = /^[A-Z_][A-Z\d_]+$/;
const NUMBER = String.raw`-?\d+(?:\.\d+)?`;
const RANGE = new RegExp(String.raw`^(${NUMBER}) *\.\. *(${NUMBER}) *(?:([:x*]) *(${NUMBER}))?$`);
/** Text that was surely meant as a range: it has the dots, or it is a lone value in another tool's notation. */
const BROKEN_RANGE = /^-?[\d.]*\d *(\.\.|…)/;
const FOREIGN_RANGE = /^\d+(\.\d+)?( *[-–:] *\d+(\.\d+)?)+$/;

export interface Variation {
  /** As it was typed, with any dashes. */
  name: string;
  isVariable: boolean;
  /** Empty for a name alone, which is a switch. */
  values: string[];
  /** Set if any value was in quotes, so that `true` and `false` are values and make no switch. */
  isQuoted: boolean;
}

export function parseVariation(typed: string): Variation {
  const [, typedName, list] = /^([^=]*)(?:=(.*))?$/s.exec(typed) ?? [];
  const [, envPrefix, name] = NAME.exec(typedName.trim()) ?? [];
  if (name === undefined) {
    throw TunerError.invalidOption(
      "vary",
      "must be NAME=VALUES with no space in the list, or a switch's name",
    );
  }
  const isVariable = envPrefix !== undefined || VARIABLE_NAME.test(name);
  if (list === undefined) {
    if (isVariable) throw varyError(name, "is a variable, so it needs values");
    return { name, isVariable, values: [], isQuoted: false };
  }

  const items = splitList(name, list);
  if (items.length === 1 && FOREIGN_RANGE.test(items[0])) {
    throw varyError(
      name,
      "has a range in another notation; write it as 1..8 or 2..8:2, or put one value in quotes",
    );
  }
  const values = new Set<string>();
  for (const item of items) {
    for (const value of valuesOf(name, item)) values.add(value);
    if (values.size > MAX_VALUES) throw tooManyValues(name);
  }
  return { name, isVariable, values: [...values], isQuoted: items.some(isInQuotes) };
}

export function varyError(name: string, problem: string): TunerError {
  return TunerError.invalidOption("vary", `${name} ${problem}`);
}

/** Splits at the commas outside quotes and brackets, so that a JSON value stays whole. */
function splitList(name: string, list: string): string[] {
  const items = [""];
  let depth = 0;
  for (const [piece] of list.matchAll(/"(?:[^"\\]|\\.)*"|./gs)) {
    if (piece === '"') throw varyError(name, "has a quote that is not closed");
    if (piece === "{" || piece === "[") depth++;
    if (piece === "}" || piece === "]") depth--;
    if (piece === "," && depth === 0) items.push("");
    else items[items.length - 1] += piece;
  }
  if (depth !== 0) throw varyError(name, "has a bracket that is not matched");

  const trimmed = items.map((item) => item.trim());
  // After a comma and a space, a shell passes the next value as another word, which would be read as a switch.
  if (trimmed.includes(""))
    throw varyError(name, "has an empty value; leave no space or comma after the last one");
  // `1,024` is one number with a thousands mark, which must not run as 1 and 024.
  if (trimmed.slice(1).some((item) => /^0\d\d$/.test(item))) {
    throw varyError(name, "has a number with a thousands mark; write 1024, not 1,024");
  }
  return trimmed;
}

function isInQuotes(item: string): boolean {
  return /^".*"$/s.test(item);
}

function valuesOf(name: string, item: string): string[] {
  if (isInQuotes(item)) return [item.slice(1, -1).replace(/\\(["\\])/g, "$1")];
  const range = RANGE.exec(item);
  if (range) return expandRange(name, range);
  if (BROKEN_RANGE.test(item))
    throw varyError(name, "has a range that is not like 1..8, 2..8:2 or 32..256x2");
  if (/^[\d.]+(\s*[;\s]\s*[\d.]+)+$/.test(item)) throw varyError(name, "needs commas between its values");
  return [item];
}

function expandRange(name: string, [, from, to, operator = ":", stepText]: RegExpExecArray): string[] {
  const first = Number(from);
  const last = Number(to);
  const step = Number(stepText ?? 1);
  const isGeometric = operator !== ":";
  if (last < first) throw varyError(name, "has a range that ends below its start");
  if (stepText === undefined && !(Number.isInteger(first) && Number.isInteger(last))) {
    throw varyError(name, "has a range of fractions, which needs a step, as in 0.8..0.95:0.05");
  }
  if (isGeometric ? step <= 1 || first <= 0 : step <= 0)
    throw varyError(name, "has a range that does not grow");

  const values: string[] = [];
  for (let index = 0; ; index++) {
    const exact = isGeometric ? first * step ** index : first + step * index;
    const value = Number(exact.toFixed(RANGE_DECIMALS));
    if (value > last) return values;
    if (index === MAX_VALUES) throw tooManyValues(name);
    values.push(String(value));
  }
}

function tooManyValues(name: string): TunerError {
  return varyError(name, `has over ${MAX_VALUES} values; take larger steps, as in 32..4096x2`);
}
