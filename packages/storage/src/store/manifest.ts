import { readFile } from "node:fs/promises";
import { checkValue, codeOf, textDecoderFor, writeFileAtomic } from "@llmkit/core";
import { StorageError } from "../error.js";
import { pageSize } from "../limits.js";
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
  if (typeof dtype !== "string" || dtype === "") {
    throw StorageError.invalidOption("dtype", 'must name what a page holds, such as "bf16"');
  }
  for (const [name, value] of Object.entries(geometry)) {
    if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) continue;
    throw StorageError.invalidOption(
      "geometry",
      `must hold strings, finite numbers and booleans, but ${name} is ${String(value)}`,
    );
  }
  const pageBytes = checkValue("pageBytes", pageSize, options.pageBytes, StorageError);
  return { format: FORMAT, pageBytes, dtype, geometry, checksums };
}

/** Gives undefined if there is no such file. */
export async function readManifest(path: string): Promise<Manifest | undefined> {
  let stored: Manifest | undefined;
  try {
    const bytes = await readFile(path);
    const decoder = await textDecoderFor(bytes, { isLenient: true });
    stored = JSON.parse(decoder.decode(bytes));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    if (!(error instanceof SyntaxError)) throw error;
  }
  if (stored?.format === FORMAT && typeof stored.checksums === "boolean" && stored.geometry) return stored;
  const isOtherFormat = typeof stored?.format === "string" && stored.format !== FORMAT;
  const reason = isOtherFormat
    ? `its format is ${stored?.format}, and this version reads ${FORMAT}`
    : "it is damaged";
  throw new StorageError("invalid-store", `cannot use ${path}: ${reason}`);
}

export async function writeManifest(path: string, manifest: Manifest): Promise<void> {
  try {
    await writeFileAtomic(path, `${JSON.stringify(manifest, null, 2)}\n`);
  } catch (error) {
    // The system's own error has the errno that decides the StorageError's code.
    throw (error as Error).cause;
  }
}

export function checkSameGeometry(stored: Manifest, wanted: Manifest, store: string): void {
  const has = flatten(stored);
  const wants = flatten(wanted);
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

function flatten({ pageBytes, dtype, checksums, geometry }: Manifest): Record<string, unknown> {
  const fields: Record<string, unknown> = { pageBytes, dtype, checksums };
  for (const [name, value] of Object.entries(geometry)) fields[`geometry.${name}`] = value;
  return fields;
}
