import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "@llmkit/core";
import { ResultError } from "./error.js";
import { uniqueBy } from "./unique.js";

// It sorts run2.json before run10.json.
const naturalOrder = new Intl.Collator("en", { numeric: true });

// Hidden files are writes in progress, or the `._` files that macOS adds.
const VISIBLE_JSON_FILE = /^[^.].*\.jsonl?$/is;

/** Replaces each folder with the `.json` and `.jsonl` files directly in it. A file named twice is listed once. */
export async function findResultFiles(paths: readonly string[]): Promise<string[]> {
  const files = (await Promise.all(paths.map(filesAt))).flat();
  const realPaths = await Promise.all(files.map((file) => realpath(file).catch(() => file)));
  return uniqueBy(files, (_, index) => realPaths[index]);
}

async function filesAt(path: string): Promise<string[]> {
  // A missing file stays in the list, and the function that loads it reports it.
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isDirectory()) return [path];

  const entries = await readdir(path, { withFileTypes: true }).catch((cause) => {
    throw new ResultError("unreadable", `cannot read ${path}: ${messageOf(cause)}`, { cause });
  });
  const names = entries
    .filter((entry) => !entry.isDirectory() && VISIBLE_JSON_FILE.test(entry.name))
    .map(({ name }) => name);
  if (names.length === 0) {
    const message = `the folder ${path} has no .json file; a tool saves its result with --output FILE`;
    throw new ResultError("unreadable", message);
  }
  return names.sort(naturalOrder.compare).map((name) => join(path, name));
}
