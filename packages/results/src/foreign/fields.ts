import { isObject, maxOf } from "@llmkit/core";
import { ResultError } from "../error.js";

/** An object in another program's JSON. A missing or null field is undefined, and one of the wrong type is an error. */
export class Fields {
  readonly raw: Record<string, unknown>;

  constructor(
    value: unknown,
    /** The file, and the line where it has several documents. */
    readonly origin: string,
    private readonly path = "",
  ) {
    this.raw = isObject(value) ? value : {};
  }

  has(key: string): boolean {
    return Object.hasOwn(this.raw, key);
  }

  /** Empty where it is missing. */
  object(key: string): Fields {
    return new Fields(this.raw[key], this.origin, `${this.path}${key}.`);
  }

  objects(key: string): Fields[] {
    return (this.list(key) ?? []).map(
      (item, at) => new Fields(item, this.origin, `${this.path}${key}.${at}.`),
    );
  }

  list(key: string): unknown[] | undefined {
    const value = this.raw[key] ?? undefined;
    if (value === undefined || Array.isArray(value)) return value;
    throw this.damaged(key, "is not a list");
  }

  /** No figure of a benchmark is negative. An infinite one is undefined. */
  number(key: string): number | undefined {
    const value = this.raw[key] ?? Infinity;
    if (typeof value !== "number" || value < 0) throw this.damaged(key, "is not a number of 0 or more");
    return value === Infinity ? undefined : value;
  }

  required(key: string): number {
    const value = this.number(key);
    if (value === undefined) throw this.damaged(key, "is missing");
    return value;
  }

  text(key: string): string | undefined {
    const value = this.raw[key];
    return typeof value === "string" || typeof value === "number" ? String(value) : undefined;
  }

  damaged(key: string, problem: string): ResultError {
    return new ResultError("invalid-result", `${this.origin} is damaged: ${this.path}${key} ${problem}`);
  }

  /** For a sound file with nothing that llmkit can use. */
  refused(reason: string): ResultError {
    return new ResultError("invalid-result", `${this.origin} ${reason}`);
  }
}

export function largest(values: readonly (number | undefined)[]): number {
  return maxOf([0, ...values.map((value) => value ?? 0)]);
}

/** Undefined unless there are values, and all are equal. */
export function common<Value>(values: readonly Value[]): Value | undefined {
  return values.every((value) => value === values[0]) ? values[0] : undefined;
}

/** A time without a zone is taken as UTC, so that a file reads the same everywhere. */
export function dateOf(time: string | number | undefined): Date | undefined {
  const date = new Date(
    typeof time === "string" && !/Z$|[+-]\d\d:\d\d$/.test(time) ? `${time}Z` : (time ?? NaN),
  );
  return date.getUTCFullYear() >= 1970 && date.getUTCFullYear() <= 9999 ? date : undefined;
}
