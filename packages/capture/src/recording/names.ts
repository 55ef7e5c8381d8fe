// The names in a recording. All but the manifest and the result documents are the original kit's.
import { type KindName, probeNames } from "../clients/index.js";

export const MANIFEST = "recording.json";
export const ENVIRONMENT = "environment.json";

export const commandFile = (experiment: string): string => `server-${experiment}.command.txt`;
export const logFile = (experiment: string): string => `server-${experiment}.log`;
export const resultFile = (experiment: string): string => `result-${experiment}.json`;
export const jsonlFile = (file: string): string => file.replace(/\.txt$/, ".jsonl");

export function clientFile(experiment: string, client: string): string {
  return experiment === "default" ? `${client}.txt` : `${experiment}-${client}.txt`;
}

export function isServerFile({ kind }: { kind: KindName }): boolean {
  return kind === "command" || kind === "log";
}

/** These, with what is saved beside them. */
export function allFilesOf(experiment: string, files: readonly { name: string; kind: string }[]): string[] {
  const own = files.flatMap(({ name, kind }) => (kind === "load" ? [name, jsonlFile(name)] : [name]));
  return [...own, resultFile(experiment)];
}

const CLIENT_FILE = new RegExp(
  `^(?:(.+?)-)??(?:(${probeNames.join("|")})|bench-(?:random|shared-prefix|long-output).*)\\.txt$`,
);
// The original's folders also hold logs of runs made by hand, which no check writes again.
const originalExperiments = [
  ...["default", "no-cuda-graph", "no-radix-cache", "no-overlap", "small-pool"],
  ...["fp8", "eagle3", "eagle3-no-env", "idle-probe", "deterministic"],
];

/** What a file that no manifest lists is, going by its name and its neighbours. */
export function recognise(
  file: string,
  neighbours: ReadonlySet<string>,
): { experiment: string; kind: KindName } | undefined {
  const [, server, ending] = /^server-(.+?)\.(command\.txt|log)$/.exec(file) ?? [];
  if (ending === "command.txt") return { experiment: server, kind: "command" };
  if (ending === "log") {
    const isOwn = originalExperiments.includes(server) || neighbours.has(commandFile(server));
    return isOwn ? { experiment: server, kind: "log" } : undefined;
  }
  const match = CLIENT_FILE.exec(file);
  return match
    ? { experiment: match[1] ?? "default", kind: (match[2] as KindName | undefined) ?? "load" }
    : undefined;
}
