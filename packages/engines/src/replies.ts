// Helpers for the engines' files, which read replies that may hold anything.
import { isObject } from "@llmkit/core";
import type { GetText, JsonObject } from "./engine.js";

/** The first of these values that is a whole number above 0. */
export function firstCount(...values: unknown[]): number | undefined {
  return values.find((value): value is number => Number.isSafeInteger(value) && (value as number) > 0);
}

export function nonEmptyText(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function objectOrEmpty(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function listOrEmpty(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** The objects in a list. Anything but a list has none. */
export function objectsIn(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

export function booleanOrUndefined(value: unknown): boolean | undefined {
  return typeof value === "boolean" ? value : undefined;
}

/** For a setting that a server states as null when it is off. */
export function textOrNone(value: unknown): string | undefined {
  return value === null ? "none" : nonEmptyText(value);
}

/** The named members of an object, in the object's own order. */
export function pick(object: JsonObject, names: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([name]) => names.includes(name)));
}

/** The text at the first path that gives any, or else "". */
export async function firstText(get: GetText, paths: readonly string[]): Promise<string> {
  for (const path of paths) {
    const text = await get(path).catch(() => "");
    if (text) return text;
  }
  return "";
}

/** The JSON object in a text, or else `{}`. */
export function parseObject(text: string): JsonObject {
  try {
    return objectOrEmpty(JSON.parse(text));
  } catch {
    return {};
  }
}
