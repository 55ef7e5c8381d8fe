import { canonical, isObject, Masker } from "@llmkit/core";
import type { Difference } from "./types.js";

// New in every run.
const UNIQUE = new Set(["nonce"]);
// An older result lacks these, which says nothing about its run.
const NEWER = new Set(["datasetFingerprint"]);
const DEEPEST = 8;

/** The keys whose values tell the sides apart. One that varies within both sides, as a port does, does not. */
export function differencesOf(base: readonly object[], next: readonly object[]): Difference[] {
  // An older result may hold a secret, which only its field's name gives away, and a difference has no such field.
  const masker = new Masker({}, { ownText: true });
  const sides = [base, next].map((side) => side.map((each) => new Map(leaves(masker.maskData(each), "", 0))));
  const keys = new Set(sides.flat().flatMap((each) => [...each.keys()]));
  return [...keys].flatMap((key) => {
    const [before, after] = sides.map((side) => [
      ...new Map(side.map((each) => [canonical(each.get(key)), each.get(key)])).values(),
    ]);
    if (UNIQUE.has(key) || (before.length > 1 && after.length > 1) || canonical(before) === canonical(after))
      return [];
    if (NEWER.has(key) && [...before, ...after].includes(undefined)) return [];
    const [was, is] = [before, after].map((values) => (values.length > 1 ? values : values[0]));
    return { key, ...(was !== undefined && { base: was }), ...(is !== undefined && { new: is }) };
  });
}

function leaves(value: unknown, path: string, depth: number): [string, unknown][] {
  if (Array.isArray(value) && value.length === 0) return [];
  const nests = isObject(value) || (Array.isArray(value) && value.every(isObject));
  if (!nests || depth === DEEPEST) return [[path, value]];
  return Object.entries(value).flatMap(([key, each]) =>
    leaves(each, path ? `${path}.${key}` : key, depth + 1),
  );
}
