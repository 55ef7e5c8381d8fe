// The value types that hold several values.
import { isObject } from "../json.js";
import type { ValueType } from "./value-type.js";

export interface ListOptions {
  /** Default 1. */
  minLength?: number;
  /** Default 1,000. */
  maxLength?: number;
  /** Drops repeated values, as a sweep does. */
  isUnique?: boolean;
  /** Makes `--metric a --metric b` the same as `--metric a,b`. Otherwise the last flag wins. */
  isRepeatable?: boolean;
}

const DEFAULT_MAX_LENGTH = 1000;

/** A flag gives the values with commas between them. A program gives an array, or one value. */
export function listOf<Value>(
  item: ValueType<Value>,
  { minLength = 1, maxLength = DEFAULT_MAX_LENGTH, isUnique = false, isRepeatable = false }: ListOptions = {},
): ValueType<Value[], Value | readonly Value[]> {
  const toArray = (given: unknown): Value[] => {
    const values = Array.isArray(given) ? given : [given];
    return isUnique ? [...new Set(values)] : [...values];
  };
  return {
    placeholder: `${item.placeholder},…`,
    expects: `${item.expects}, or several with commas between`,
    range: item.range,
    choices: item.choices,
    parse(text) {
      const texts = text.replace(/,\s*$/, "").split(",");
      // `1,024` is one number with a thousands mark, which must not run as 1 and 24.
      if (texts.length > 1 && texts.some((each) => /^0\d/.test(each))) return undefined;
      const values = texts.map((each) => item.parse(each));
      return values.includes(undefined) ? undefined : (values as Value[]);
    },
    combine: isRepeatable ? (lists) => lists.flat() : undefined,
    findProblem(given) {
      const values = toArray(given);
      if (values.length < minLength || values.length > maxLength) {
        return `must have ${minLength} to ${maxLength} values`;
      }
      return values.map((value) => item.findProblem(value)).find((problem) => problem !== undefined);
    },
    normalize: toArray,
    format: (values) => values.map((value) => item.format?.(value) ?? String(value)).join(","),
  };
}

/** Each word is one value, commas and all, as with file names or the arguments after `--`. */
export function wordsOf<Value>(item: ValueType<Value>): ValueType<readonly Value[]> {
  return {
    placeholder: `${item.placeholder} …`,
    expects: item.expects,
    isSecret: item.isSecret,
    takesManyWords: true,
    parse(text) {
      const value = item.parse(text);
      return value === undefined ? undefined : [value];
    },
    combine: (lists) => lists.flat(),
    findProblem(given) {
      if (!Array.isArray(given)) return "must be an array";
      return given.map((value) => item.findProblem(value)).find((problem) => problem !== undefined);
    },
  };
}

/** Environment variables or headers. A flag gives each as NAME=VALUE, and a program gives an object. */
export const assignments: ValueType<Readonly<Record<string, string>>> = {
  placeholder: "name=value",
  expects: "NAME=VALUE",
  isSecret: true,
  takesManyWords: true,
  parse(text) {
    const match = /^([^=\s]+)=(.*)$/s.exec(text);
    return match ? { [match[1]]: match[2] } : undefined;
  },
  combine: (records) => Object.fromEntries(records.flatMap(Object.entries)),
  findProblem(given) {
    const isRecord = isObject(given) && Object.values(given).every((value) => typeof value === "string");
    return isRecord ? undefined : "must be an object whose values are text";
  },
};

export const jsonObject: ValueType<Record<string, unknown>> = {
  placeholder: "json",
  expects: `a JSON object, such as '{"top_p": 0.9}'`,
  isSecret: true,
  parse(text) {
    try {
      return text.trim().startsWith("{") ? JSON.parse(text) : undefined;
    } catch {
      return undefined;
    }
  },
  findProblem: (given) => (isObject(given) ? undefined : "must be an object"),
};
