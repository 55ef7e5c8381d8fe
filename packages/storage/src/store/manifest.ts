import { readFile } from "node:fs/promises";
import { codeOf, writeFileAtomic } from "@llmkit/core";
import { StorageError } from "../error.js";
import { badOption, whole } from "../limits.js";
import type { PageStoreOptions } from "./types.js";

const FORMAT = "llmkit-store/1";

/** A store's `store.json`: what its pages mean. */
export interface Manifest {
  format: string;
  pageBytes: number;
  dtype: string;
  geometry: Record<string, string | number | boolean>;
  checksums: boolean;
}

export function manifestFor(options: PageStoreOptions): Manifest {
  const { dtype, geometry = {}, checksums = true } = options;
  if (typeof dtype !== "string" || dtype === "")
    throw badOption("dtype", 'must name what a page holds, such as "bf16"');
  for (const [name, value] of Object.entries(geometry)) {
    if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) continue;
    throw badOption(
      "geometry",
      `must hold strings, finite numbers and booleans, but ${name} is ${String(value)}`,
    );
  }
  return { format: FORMAT, pageBytes: whole("pageBytes", options.pageBytes), dtype, geometry, checksums };
}

export async function readManifest(path: string): Promise<Manifest | undefined> {
  let stored: Manifest | undefined;
  try {
    stored = JSON.parse(new TextDecoder().decode(await readFile(path)));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    if (!(error instanceof SyntaxError)) throw error;
  }
  if (stored?.format === FORMAT && typeof stored.checksums === "boolean" && stored.geometry) return stored;
  const isOther = typeof stored?.format === "string" && stored.format !== FORMAT;
  const reason = isOther
    ? `its format is ${stored?.format}, and this version reads ${FORMAT}`
    : "it is damaged";
  throw new StorageError("invalid-store", `cannot use ${path}: ${reason}`);
}

export async function writeManifest(path: string, manifest: Manifest): Promise<void> {
  await writeFileAtomic(path, `${JSON.stringify(manifest, null, 2)}\n`).catch((error) =>
    Promise.reject(error.cause),
  );
}

export function checkSameMeaning(stored: Manifest, wanted: Manifest, store: string): void {
  const facts = ({ pageBytes, dtype, checksums, geometry }: Manifest): Record<string, unknown> => ({
    pageBytes,
    dtype,
    checksums,
    ...Object.fromEntries(Object.entries(geometry).map(([name, value]) => [`geometry.${name}`, value])),
  });
  const [has, wants] = [facts(stored), facts(wanted)];
  const show = (value: unknown): string => JSON.stringify(value) ?? "none";
  const differences = Object.keys({ ...has, ...wants })
    .filter((name) => has[name] !== wants[name])
    .map((name) => `${name} ${show(has[name])}, not ${show(wants[name])}`);
  if (differences.length === 0) return;
  throw new StorageError(
    "geometry-mismatch",
    `the store ${store} has ${differences.join("; ")}; use another folder`,
  );
}
