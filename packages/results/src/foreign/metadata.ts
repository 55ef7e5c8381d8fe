// What a user adds to a run to say which deployment it measured, as with vLLM's `--metadata KEY=VALUE`.
import { groupBy, isObject } from "@llmkit/core";
import type { Case, ResultDocument } from "../document.js";
import type { Fields } from "./fields.js";

/** Keeps a metadata key apart from a param or a setting of the same name, such as `model`. */
const PREFIX = "metadata.";

/** These count or date the repeats of one deployment, and so do not make it another. */
const REPEAT_KEYS =
  /^((run|repeat|rep|repetition|iter|iteration|trial|attempt)([_-]?(id|idx|index|no|num|number))?|seed|date|time|timestamp|(start|end)[_-]?time|(start|creat)ed[_-]?at|uuid)$/i;

/**
 * A row's fields that are not its program's own. A number counts only if `isAddedNumber` says so,
 * since it may be a figure that a later release of the program measures.
 */
export function metadataOf(
  row: Fields,
  ownKeys: RegExp,
  isAddedNumber: (key: string) => boolean = () => false,
): Record<string, unknown> | undefined {
  const added = Object.entries(row.raw).filter(([key, value]) => {
    if (ownKeys.test(key) || REPEAT_KEYS.test(key)) return false;
    if (typeof value === "string" || typeof value === "boolean") return true;
    return value !== null && isAddedNumber(key);
  });
  // The order of the flags makes no other deployment.
  added.sort(([a], [b]) => (a < b ? -1 : 1));
  return added.length > 0 ? Object.fromEntries(added) : undefined;
}

/** Settings with each metadata key at the top level. */
export function flatSettings({ metadata, ...settings }: Case["settings"]): Case["settings"] {
  const added = Object.entries(isObject(metadata) ? metadata : {});
  return { ...settings, ...Object.fromEntries(added.map(([key, value]) => [PREFIX + key, value])) };
}

/** Such as `deployment=routed`, for a case's name. */
export function labelOf(key: string, value: unknown): string {
  const name = key.startsWith(PREFIX) ? key.slice(PREFIX.length) : key;
  return `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`;
}

/** The keys that do not have one value in all of `facts`. */
export function differingKeys(facts: readonly Record<string, unknown>[]): string[] {
  const keys = [...new Set(facts.flatMap(Object.keys))];
  return keys.filter((key) => groupBy(facts, (each) => each[key] ?? null).length > 1);
}

/**
 * vLLM saves each run to a file of its own, so a side's folder may hold several deployments.
 * The metadata that tells them apart becomes a param on every side, so that each deployment meets its own.
 * Metadata that differs only between the sides, such as a version, is what is being compared, and stays a setting.
 */
export function separateDeployments(sides: readonly ResultDocument[][]): ResultDocument[][] {
  const keys = new Set<string>();
  for (const side of sides) {
    const cases = side.filter(isImported).flatMap((document) => document.cases);
    for (const alike of groupBy(cases, ({ params }) => params)) {
      const telling = differingKeys(alike.map(({ settings }) => flatSettings(settings)));
      for (const key of [...Object.keys(alike[0].params), ...telling]) {
        if (key.startsWith(PREFIX)) keys.add(key);
      }
    }
  }
  return sides.map((side) => side.map((each) => (isImported(each) ? withParams(each, [...keys]) : each)));
}

function isImported({ importedFrom }: ResultDocument): boolean {
  return importedFrom !== undefined;
}

function withParams(document: ResultDocument, keys: readonly string[]): ResultDocument {
  const names = new Map<string | undefined, string>();
  const cases = document.cases.map((each) => {
    const settings = flatSettings(each.settings);
    const added = keys
      .filter((key) => !(key in each.params))
      .map((key) => [key, settings[key] ?? null] as const);
    const labels = added.filter(([, value]) => value !== null).map(([key, value]) => labelOf(key, value));
    const name = [each.name, ...labels.filter((label) => !each.name.includes(` ${label}`))].join(" ");
    names.set(each.name, name);
    return { ...each, name, params: { ...each.params, ...Object.fromEntries(added) } };
  });
  const warnings = document.warnings.map((warning) =>
    names.has(warning.case) ? { ...warning, case: names.get(warning.case) } : warning,
  );
  return { ...document, cases, warnings };
}
