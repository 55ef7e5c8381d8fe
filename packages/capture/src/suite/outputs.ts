// The files that each experiment writes, with the settings of the client behind each.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf } from "@llmkit/core";
import { LoadError, planServingBenchmark } from "@llmkit/load";
import { type KindName, probeNames } from "../clients/index.js";
import { toBenchmarkOptions } from "../clients/load.js";
import { unknownName } from "../error.js";
import type { Rule } from "../recording/manifest.js";
import { clientFile, commandFile, logFile } from "../recording/names.js";
import type { LoadedSuite } from "./load.js";
import type { LoadSettings, ProbeSettings } from "./schema.js";

export interface PlannedFile {
  name: string;
  /** A probe or a load, or `command` or `log`. */
  client: string;
  kind: KindName;
  settings: object;
  rules: Rule[];
}

export function checkedLoads({ file, suite }: LoadedSuite): Map<string, LoadSettings> {
  const loads = new Map(Object.entries(structuredClone(suite.loads ?? {})));
  for (const [name, settings] of loads) {
    if ([...probeNames, "command", "log"].includes(name))
      throw file.errorAt(["loads", name], "is the name of a built-in client");
    const { "dataset-path": dataset, tokenizer } = settings;
    if (tokenizer && existsSync(resolve(file.folder, tokenizer)))
      settings.tokenizer = resolve(file.folder, tokenizer);
    if (dataset) settings["dataset-path"] = resolve(file.folder, dataset);
    if (dataset && !existsSync(resolve(file.folder, dataset)))
      throw file.errorAt(["loads", name, "dataset-path"], "no such file");
    try {
      planServingBenchmark(toBenchmarkOptions(settings));
    } catch (error) {
      const option = (error instanceof LoadError && error.option) || "";
      const key = option.replace(/[A-Z]/g, "-$&").toLowerCase();
      throw file.errorAt(["loads", name, key], messageOf(error).replace(`${option} `, ""));
    }
  }
  return loads;
}

export function filesOf(
  { file, suite }: LoadedSuite,
  loads: Map<string, LoadSettings>,
  index: number,
): PlannedFile[] {
  const { name, clients = [], expect } = suite.experiments[index];
  if (expect === "start-failure" && clients.length > 0) {
    throw file.errorAt(
      ["experiments", index, "clients"],
      "cannot run on a server that is expected not to start",
    );
  }
  const own = (kind: KindName, fileName: string): PlannedFile => ({
    name: fileName,
    client: kind,
    kind,
    settings: {},
    rules: [],
  });
  const written = clients.map((client, at): PlannedFile => {
    const kind = loads.has(client) ? "load" : probeNames.find((probe) => probe === client);
    if (!kind) {
      throw file.errorAt(
        ["experiments", index, "clients", at],
        unknownName("client", client, [...probeNames, ...loads.keys()]),
      );
    }
    const settings = loads.get(client) ?? suite.probes?.[client as keyof ProbeSettings] ?? {};
    return { name: clientFile(name, client), client, kind, settings, rules: [] };
  });
  // An experiment that only tries a start leaves only its log.
  return [
    ...(clients.length > 0 ? [own("command", commandFile(name))] : []),
    ...written,
    own("log", logFile(name)),
  ];
}

export function checkDistinct(
  { file }: LoadedSuite,
  experiments: { name: string; files: PlannedFile[] }[],
): void {
  // In lower case, since some file systems ignore case.
  const taken = new Set<string>();
  for (const [index, { name, files }] of experiments.entries()) {
    if (taken.has(logFile(name).toLowerCase()))
      throw file.errorAt(["experiments", index, "name"], "is the name of an earlier experiment");
    for (const each of files) {
      if (taken.has(each.name.toLowerCase()))
        throw file.errorAt(["experiments", index, "clients"], `would write ${each.name} a second time`);
      taken.add(each.name.toLowerCase());
    }
  }
}
