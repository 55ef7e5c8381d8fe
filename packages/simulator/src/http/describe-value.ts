import { isObject } from "@llmkit/core";

const MAX_QUOTED_LENGTH = 100;

/** A value from a request, short enough for an error reply however large the request was. */
export function describeValue(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, MAX_QUOTED_LENGTH));
  if (Array.isArray(value)) return "a list";
  return isObject(value) ? "an object" : String(value);
}
