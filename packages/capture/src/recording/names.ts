// The names in a recording. All but the manifest and the result documents are the Python kit's.
import type { KindName } from "../clients/index.js";

export const MANIFEST = "recording.json";
export const ENVIRONMENT = "environment.json";
/** The files of this experiment's clients have no prefix. */
export const DEFAULT_EXPERIMENT = "default";

export const commandFile = (experiment: string): string => `server-${experiment}.command.txt`;
export const logFile = (experiment: string): string => `server-${experiment}.log`;
export const resultFile = (experiment: string): string => `result-${experiment}.json`;
export const jsonlFile = (file: string): string => file.replace(/\.txt$/, ".jsonl");

export function clientFile(experiment: string, client: string): string {
  return experiment === DEFAULT_EXPERIMENT ? `${client}.txt` : `${experiment}-${client}.txt`;
}

export function isServerFile({ kind }: { kind: KindName }): boolean {
  return kind === "command" || kind === "log";
}

/** The names of these files, with each load's JSON lines and the experiment's result document. */
export function allFilesOf(experiment: string, files: readonly { name: string; kind: string }[]): string[] {
  const names = files.flatMap(({ name, kind }) => (kind === "load" ? [name, jsonlFile(name)] : [name]));
  return [...names, resultFile(experiment)];
}
