// The files that each experiment writes, with the settings of the client behind each.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { errorData, flagOf } from "@llmkit/core";
import { planServingBenchmark } from "@llmkit/load";
import { probeNames } from "../clients/index.js";
import { toBenchmarkOptions } from "../clients/load.js";
import { unknownName } from "../error.js";
import { clientFile, commandFile, logFile } from "../recording/names.js";
import type { SuiteFile } from "./file.js";
import type { LoadSettings, ProbeSettings } from "./schema.js";
import type { LoadedSuite, PlannedExperiment, PlannedFile } from "./types.js";

/** These probes are newer than the suite format, so a suite may have a load of the same name, which then counts. */
const LATER_PROBES = ["kv-restore"];
const RESERVED_NAMES = [...probeNames.filter((name) => !LATER_PROBES.includes(name)), "command", "log"];

/** The suite's loads by name, with their paths made absolute. Each is checked as bench-serving would check it. */
export function checkLoads({ file, suite }: LoadedSuite): Map<string, LoadSettings> {
  const loads = Object.entries(suite.loads ?? {});
  return new Map(loads.map(([name, settings]) => [name, checkLoad(file, name, settings)]));
}

function checkLoad(file: SuiteFile, name: string, given: LoadSettings): LoadSettings {
  if (RESERVED_NAMES.includes(name)) {
    throw file.errorAt(["loads", name], "is the name of a built-in client");
  }
  const settings = structuredClone(given);
  // A tokenizer that is no file here is a name on the hub.
  const tokenizerPath = given.tokenizer && resolve(file.folder, given.tokenizer);
  if (tokenizerPath && existsSync(tokenizerPath)) settings.tokenizer = tokenizerPath;
  if (given["dataset-path"]) {
    const datasetPath = resolve(file.folder, given["dataset-path"]);
    if (!existsSync(datasetPath)) throw file.errorAt(["loads", name, "dataset-path"], "no such file");
    settings["dataset-path"] = datasetPath;
  }
  try {
    planServingBenchmark(toBenchmarkOptions(settings));
  } catch (error) {
    const { option = "", problem, message } = errorData(error);
    throw file.errorAt(["loads", name, flagOf(option) ?? option], problem ?? message);
  }
  return settings;
}

export function filesOf(
  { file, suite }: LoadedSuite,
  loads: Map<string, LoadSettings>,
  index: number,
): PlannedFile[] {
  const { name, clients = [], expect } = suite.experiments[index];
  const clientsKeys = ["experiments", index, "clients"];
  const log = serverFile("log", logFile(name));
  // An experiment that only tries a start leaves only its log.
  if (clients.length === 0) return [log];
  if (expect === "start-failure") {
    throw file.errorAt(clientsKeys, "cannot run on a server that is expected not to start");
  }
  const clientFiles = clients.map((client, position): PlannedFile => {
    const kind = loads.has(client) ? "load" : probeNames.find((probe) => probe === client);
    if (!kind) {
      const known = [...probeNames, ...loads.keys()];
      throw file.errorAt([...clientsKeys, position], unknownName("client", client, known));
    }
    const settings = loads.get(client) ?? suite.probes?.[client as keyof ProbeSettings] ?? {};
    return { name: clientFile(name, client), client, kind, settings, rules: [] };
  });
  return [serverFile("command", commandFile(name)), ...clientFiles, log];
}

function serverFile(kind: "command" | "log", name: string): PlannedFile {
  return { name, client: kind, kind, settings: {}, rules: [] };
}

/** Refuses two files of one name. Case does not count, since some file systems ignore it. */
export function checkDistinctFiles({ file }: LoadedSuite, experiments: PlannedExperiment[]): void {
  const taken = new Set<string>();
  for (const [index, { name, files }] of experiments.entries()) {
    if (taken.has(logFile(name).toLowerCase())) {
      throw file.errorAt(["experiments", index, "name"], "is the name of an earlier experiment");
    }
    for (const { name: fileName } of files) {
      if (taken.has(fileName.toLowerCase())) {
        throw file.errorAt(["experiments", index, "clients"], `would write ${fileName} a second time`);
      }
      taken.add(fileName.toLowerCase());
    }
  }
}
