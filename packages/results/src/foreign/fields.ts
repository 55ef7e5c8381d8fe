import { isObject, maxOf } from "@llmkit/core";
import { ResultError } from "../error.js";

/** An object in another program's JSON. A missing or null field is undefined, and one of the wrong type is an error. */
export class Fields {
  readonly raw: Record<string, unknown>;

  constructor(
    value: unknown,
    /** The file, and the line where it has several documents. */
    readonly origin: string,
    /** The keys that lead to this object, such as `jobs.0.`, for errors. */
    private readonly path = "",
  ) {
    this.raw = isObject(value) ? value : {};
  }

  has(key: string): boolean {
    return Object.hasOwn(this.raw, key);
  }

  /** Gives an empty object where the field is missing. */
  object(key: string): Fields {
    return new Fields(this.raw[key], this.origin, `${this.path}${key}.`);
  }

  objects(key: string): Fields[] {
    return (this.list(key) ?? []).map(
      (item, index) => new Fields(item, this.origin, `${this.path}${key}.${index}.`),
    );
  }

  list(key: string): unknown[] | undefined {
    const value = this.raw[key] ?? undefined;
    if (value === undefined || Array.isArray(value)) return value;
    throw this.damaged(key, "is not a list");
  }

  /** No figure of a benchmark is negative. An infinite one is undefined. */
  number(key: string): number | undefined {
    const value = this.raw[key];
    if (value === undefined || value === null || value === Infinity) return undefined;
    if (typeof value !== "number" || value < 0) throw this.damaged(key, "is not a number of 0 or more");
    return value;
  }

  requiredNumber(key: string): number {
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

  /** The error for a file that is not damaged, but that llmkit cannot use. */
  refused(reason: string): ResultError {
    return new ResultError("invalid-result", `${this.origin} ${reason}`);
  }
}

/** The largest of the values that are present, or 0 if none is. */
export function maxOrZero(values: readonly (number | undefined)[]): number {
  return maxOf([0, ...values.map((value) => value ?? 0)]);
}

const ENDS_WITH_ZONE = /Z$|[+-]\d\d:\d\d$/;

/**
 * Reads an ISO time or milliseconds since 1970, and gives undefined for anything that a document could not store.
 * A time without a zone is taken as UTC, so that a file reads the same everywhere.
 */
export function dateOf(time: string | number | undefined): Date | undefined {
  if (time === undefined) return undefined;
  const lacksZone = typeof time === "string" && !ENDS_WITH_ZONE.test(time);
  const date = new Date(lacksZone ? `${time}Z` : time);
  const year = date.getUTCFullYear();
  return year >= 1970 && year <= 9999 ? date : undefined;
}
