// Lists how the settings or the environments of two sides differ. Nested objects are flattened to keys with dots.
import { canonical, isObject, Masker, withoutUndefined } from "@llmkit/core";
import { uniqueBy } from "../unique.js";
import type { Difference } from "./types.js";
import { mapSides, type Sides } from "./workloads.js";

// These keys have a new value in every run, or at every start of a server.
const PER_RUN_KEY =
  /^nonce$|^server\.info\.(internal_states|startup_time|random_seed|nccl_port|media_marker)\b/;
// Earlier releases did not record these keys, and not every server states them. Their absence says nothing about a run.
const OPTIONAL_KEY = /^(datasetFingerprint$|server\.(engine$|version$|settings\.|info\b))/;
// Anything nested more deeply is compared as one value.
const MAX_DEPTH = 8;

type Flattened = Map<string, unknown>;

/** The keys whose values tell the sides apart. Each side has one object for each of its runs. */
export function differencesOf(sides: Sides<readonly object[]>): Difference[] {
  // An older result may hold a secret that only its field's name gives away. A difference has no such field, so the
  // secret must be masked now.
  const masker = new Masker({}, { ownText: true });
  const runs = mapSides(sides, (side) => side.map((run) => new Map(leavesOf(masker.maskData(run), "", 0))));
  const keys = new Set([...runs.base, ...runs.next].flatMap((run) => [...run.keys()]));

  const differences: Difference[] = [];
  for (const key of keys) {
    const values = mapSides(runs, (side) => distinctValues(side, key));
    if (!tellsSidesApart(key, values)) continue;
    differences.push(withoutUndefined({ key, base: oneOrList(values.base), new: oneOrList(values.next) }));
  }
  return differences;
}

function leavesOf(value: unknown, path: string, depth: number): [path: string, value: unknown][] {
  if (Array.isArray(value) && value.length === 0) return [];
  const isNested = isObject(value) || (Array.isArray(value) && value.every(isObject));
  if (!isNested || depth === MAX_DEPTH) return [[path, value]];
  return Object.entries(value).flatMap(([key, child]) =>
    leavesOf(child, path ? `${path}.${key}` : key, depth + 1),
  );
}

function distinctValues(runs: readonly Flattened[], key: string): unknown[] {
  const values = runs.map((run) => run.get(key));
  return uniqueBy(values, canonical);
}

function tellsSidesApart(key: string, { base, next }: Sides<unknown[]>): boolean {
  if (PER_RUN_KEY.test(key)) return false;
  if (OPTIONAL_KEY.test(key) && (base.includes(undefined) || next.includes(undefined))) return false;
  // A value that varies within both sides, as a port does, belongs to the run and not to the side.
  if (base.length > 1 && next.length > 1) return false;
  return canonical(base) !== canonical(next);
}

function oneOrList(values: unknown[]): unknown {
  return values.length > 1 ? values : values[0];
}
