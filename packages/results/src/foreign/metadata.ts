// What a user adds to a run to say which deployment it measured, as with vLLM's `--metadata KEY=VALUE`.
import { groupBy, isObject } from "@llmkit/core";
import type { Case } from "../document.js";
import type { Fields } from "./fields.js";

/** Keeps a metadata key apart from a param or a setting of the same name, such as `model`. */
const PREFIX = "metadata.";

/** These keys count or date the repeats of one deployment, and so do not make it another. */
const REPEAT_KEYS =
  /^((run|repeat|rep|repetition|iter|iteration|trial|attempt)([_-]?(id|idx|index|no|num|number))?|seed|date|time|timestamp|(start|end)[_-]?time|(start|creat)ed[_-]?at|uuid)$/i;

/**
 * The fields that a user added to a row: those that `ownKeys` does not match. A field that is not text or a boolean
 * counts only if `isAddedValue` says so, since it may be a figure that a later release of the program measures.
 */
export function metadataOf(
  row: Fields,
  ownKeys: RegExp,
  isAddedValue: (key: string) => boolean = () => false,
): Record<string, unknown> | undefined {
  const added = Object.entries(row.raw).filter(([key, value]) => {
    if (ownKeys.test(key) || REPEAT_KEYS.test(key)) return false;
    if (typeof value === "string" || typeof value === "boolean") return true;
    return value !== null && isAddedValue(key);
  });
  // The same metadata in another order is the same deployment.
  added.sort(([a], [b]) => (a < b ? -1 : 1));
  return added.length > 0 ? Object.fromEntries(added) : undefined;
}

/** Settings with each metadata key at the top level. */
export function flatSettings({ metadata, ...settings }: Case["settings"]): Case["settings"] {
  const added = Object.entries(isObject(metadata) ? metadata : {});
  return { ...settings, ...Object.fromEntries(added.map(([key, value]) => [PREFIX + key, value])) };
}

export function isMetadataKey(key: string): boolean {
  return key.startsWith(PREFIX);
}

/** Such as `deployment=routed`, for a case's name. */
export function labelOf(key: string, value: unknown): string {
  const name = isMetadataKey(key) ? key.slice(PREFIX.length) : key;
  return `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`;
}

/** The keys that do not have one value in all of `facts`. */
export function differingKeys(facts: readonly Record<string, unknown>[]): string[] {
  const keys = [...new Set(facts.flatMap(Object.keys))];
  return keys.filter((key) => groupBy(facts, (each) => each[key] ?? null).length > 1);
}
