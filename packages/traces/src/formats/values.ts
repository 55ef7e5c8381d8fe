// Checks the values in an agent's trace, whose fields have one spelling each.
import { isObject } from "@llmkit/core";
import { MAX_TOKENS } from "../option-table.js";
import { badRow, quote, type RowLocation } from "../rows/row.js";

export type Entry = Record<string, unknown>;

export function entryOf(row: RowLocation, value: unknown): Entry {
  if (isObject(value)) return value;
  throw badRow(row, `expected a JSON object, got ${quote(value)}`);
}

export function listAt(row: RowLocation, entry: Entry, name: string): unknown[] {
  const value = entry[name];
  if (Array.isArray(value)) return value;
  throw badRow(row, `${name} must be a JSON list, got ${describe(value)}`);
}

export function tokensAt(row: RowLocation, entry: Entry, name: string, min = 0): number {
  const value = entry[name];
  if (typeof value === "number" && Number.isInteger(value) && value >= min && value <= MAX_TOKENS)
    return value;
  throw badRow(row, `${name} must be a whole number from ${min} to ${MAX_TOKENS}, got ${describe(value)}`);
}

export function numberAt(row: RowLocation, entry: Entry, name: string): number {
  const value = entry[name];
  if (typeof value === "number" && Number.isFinite(value)) return value;
  throw badRow(row, `${name} must be a number, got ${describe(value)}`);
}

function describe(value: unknown): string {
  return value === undefined ? "none" : quote(value);
}
