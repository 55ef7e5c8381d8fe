import { readdir } from "node:fs/promises";
import { join } from "node:path";

/** The JSON files of a folder in the order of their names, or else the path itself. */
export async function filesOf(path: string): Promise<string[]> {
  const names = await readdir(path).catch(() => []);
  const files = names.filter((name) => /^[^.].*\.jsonl?(\.gz)?$/i.test(name)).sort();
  return files.length > 0 ? files.map((name) => join(path, name)) : [path];
}
