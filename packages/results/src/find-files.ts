import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "@llmkit/core";
import { ResultError } from "./error.js";

const natural = new Intl.Collator("en", { numeric: true });

/** Replaces each folder with the `.json` and `.jsonl` files directly in it. A file named twice is listed once. */
export async function findResultFiles(paths: readonly string[]): Promise<string[]> {
  const files = (await Promise.all(paths.map(expand))).flat();
  const identities = await Promise.all(files.map((file) => realpath(file).catch(() => file)));
  const seen = new Set<string>();
  return files.filter((_, at) => !seen.has(identities[at]) && seen.add(identities[at]));
}

async function expand(path: string): Promise<string[]> {
  // Whoever loads a missing file says so.
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
  const entries = await readdir(path, { withFileTypes: true }).catch((cause) => {
    throw new ResultError("unreadable", `cannot read ${path}: ${messageOf(cause)}`, { cause });
  });
  // Hidden files are writes in progress, or macOS's `._` companions.
  const names = entries
    .filter((entry) => !entry.isDirectory() && /^[^.].*\.jsonl?$/is.test(entry.name))
    .map(({ name }) => name);
  if (names.length === 0) {
    const message = `the folder ${path} has no .json file; a tool saves its result with --output FILE`;
    throw new ResultError("unreadable", message);
  }
  return names.sort(natural.compare).map((name) => join(path, name));
}
