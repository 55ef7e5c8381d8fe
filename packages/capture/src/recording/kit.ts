// The recordings of the sglang-101 capture kit, the Python scripts whose file names and formats llmkit keeps.
// They have no manifest, so what each file is must be told from its name.
import { type KindName, probeNames } from "../clients/index.js";
import { commandFile, DEFAULT_EXPERIMENT } from "./names.js";

/** The only engine that the kit runs. */
export const KIT_ENGINE = "sglang";

/** The kit's folders also hold logs of runs made by hand, which no check writes again. These are its own. */
const KIT_EXPERIMENTS = [
  "default",
  "no-cuda-graph",
  "no-radix-cache",
  "no-overlap",
  "small-pool",
  "fp8",
  "eagle3",
  "eagle3-no-env",
  "idle-probe",
  "deterministic",
];

const SERVER_FILE = /^server-(?<experiment>.+?)\.(?<ending>command\.txt|log)$/;
const KIT_LOAD = "bench-(?:random|shared-prefix|long-output).*";
const CLIENT_FILE = new RegExp(
  `^(?:(?<experiment>.+?)-)??(?:(?<probe>${probeNames.join("|")})|${KIT_LOAD})\\.txt$`,
);

export interface FileIdentity {
  experiment: string;
  kind: KindName;
}

/** What a file that no manifest lists is, going by its name and by the other files in its folder. */
export function recogniseFile(name: string, neighbours: ReadonlySet<string>): FileIdentity | undefined {
  const server = SERVER_FILE.exec(name)?.groups;
  if (server) {
    const { experiment, ending } = server;
    if (ending === "command.txt") return { experiment, kind: "command" };
    const isOfExperiment = KIT_EXPERIMENTS.includes(experiment) || neighbours.has(commandFile(experiment));
    return isOfExperiment ? { experiment, kind: "log" } : undefined;
  }
  const client = CLIENT_FILE.exec(name)?.groups;
  if (!client) return undefined;
  const { experiment = DEFAULT_EXPERIMENT, probe = "load" } = client;
  return { experiment, kind: probe as KindName };
}
