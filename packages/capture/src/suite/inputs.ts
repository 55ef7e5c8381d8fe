import { type Stats, statSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { LoadedSuite } from "./types.js";

/** The suite's file, and the files and folders that it names, which no output may replace. */
export function inputsOf({ file, suite }: LoadedSuite): string[] {
  const servers = [suite, ...suite.experiments];
  const loads = Object.values(suite.loads ?? {});
  const toPaths = (words: (string | undefined)[]): string[] =>
    words.flatMap((word) => (word ? resolve(file.folder, word) : []));

  const words = servers.flatMap(({ flags = [], env = {} }) => [...flags, ...Object.values(env)]);
  const values = [...(suite.command ?? []), ...words].map((word) => word.replace(/^[\w-]+=/, ""));
  const namedFiles = toPaths(values).filter((path) => statsOf(path)?.isFile());

  const models = servers.map(({ model }) => model);
  const loadInputs = loads.flatMap((load) => [load["dataset-path"], load.tokenizer]);
  // A suite that lives in its model's folder keeps its outputs there too.
  const holdsSuite = (path: string): boolean => !relative(path, file.path).startsWith("..");
  const data = toPaths([...models, ...loadInputs]).filter(
    (path) => isFileOrFolder(path) && !holdsSuite(path),
  );
  return [...new Set([file.path, ...namedFiles, ...data])];
}

function isFileOrFolder(path: string): boolean {
  const stats = statsOf(path);
  return stats !== undefined && (stats.isFile() || stats.isDirectory());
}

function statsOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    // Most words of a command are no path.
    return undefined;
  }
}
