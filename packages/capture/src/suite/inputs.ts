import { statSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { Plan } from "./plan.js";

/** The suite's file, and the files and folders that it names, which no output may replace. */
export function inputsOf({ file, suite }: Plan): string[] {
  const servers = [suite, ...suite.experiments];
  const loads = Object.values(suite.loads ?? {});
  const existing = (words: (string | undefined)[]): string[] =>
    words.flatMap((word) => (word ? resolve(file.folder, word) : [])).filter((path) => kindOf(path));

  const words = servers.flatMap(({ flags = [], env = {} }) => [...flags, ...Object.values(env)]);
  const values = [...(suite.command ?? []), ...words].map((word) => word.replace(/^[\w-]+=/, ""));
  const files = existing(values).filter((path) => kindOf(path) === "file");
  const data = existing([
    ...servers.map(({ model }) => model),
    ...loads.flatMap((load) => [load["dataset-path"], load.tokenizer]),
  ]);
  // A suite that lives in its model's folder keeps its outputs there too.
  const holdsSuite = (path: string): boolean => !relative(path, file.path).startsWith("..");
  return [...new Set([file.path, ...files, ...data.filter((path) => !holdsSuite(path))])];
}

function kindOf(path: string): "file" | "folder" | undefined {
  try {
    const stats = statSync(path);
    if (stats.isFile()) return "file";
    return stats.isDirectory() ? "folder" : undefined;
  } catch {
    // Most words of a command are no path.
    return undefined;
  }
}
