import { MIB } from "@llmkit/core";
import { TraceError } from "../error.js";

/** Room for a prompt of a few million tokens, or for images inline. */
export const MAX_ROW_CHARS = 16 * MIB;
export const ROW_TOO_LONG: string = rowTooLong(MAX_ROW_CHARS);

const MAX_QUOTED_CHARS = 40;

/** A JSON value, or a CSV record keyed by its header. */
export interface DatasetRow {
  value: unknown;
  path: string;
  /** The line on which it starts, from 1. */
  line: number;
  /** Its place in a JSON array, from 1, since a whole array may be on one line. */
  item?: number;
  /** Its length in the file, near enough. */
  chars: number;
}

export type RowLocation = Pick<DatasetRow, "path" | "line" | "item">;

export function rowTooLong(maxChars: number): string {
  return `the row is over ${maxChars / MIB} MiB long, or has a quote or bracket that is never closed`;
}

export function badFile(path: string, problem: string, cause?: unknown): TraceError {
  return new TraceError("bad-file", `${path}: ${problem}`, { cause });
}

export function badRow({ path, line, item }: RowLocation, problem: string): TraceError {
  const inArray = item === undefined ? "" : ` (item ${item})`;
  return badFile(`${path}, line ${line}${inArray}`, problem);
}

/** A value from a file, made short and printable for an error message. */
export function quote(value: unknown): string {
  if (typeof value === "object" && value !== null) return Array.isArray(value) ? "a list" : "an object";
  if (typeof value !== "string") return String(value);
  return JSON.stringify(value.length > MAX_QUOTED_CHARS ? `${value.slice(0, MAX_QUOTED_CHARS)}...` : value);
}
