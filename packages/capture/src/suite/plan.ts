// From checked settings to the experiments that will run, each with its server and its files.
import { existsSync } from "node:fs";
import { isAbsolute, relative, resolve } from "node:path";
import { describeCommand, LauncherError, type LaunchOptions } from "@llmkit/launcher";
import { LoadError, planServingBenchmark } from "@llmkit/load";
import { messageOf } from "@llmkit/system";
import { type KindName, probeNames } from "../clients/index.js";
import { toBenchmarkOptions } from "../clients/load.js";
import { invalidOption, unknownName } from "../error.js";
import type { CaptureOptions } from "../options.js";
import type { Rule } from "../recording/manifest.js";
import { clientFile, commandFile, logFile } from "../recording/names.js";
import type { KeyPath } from "./file.js";
import { type LoadedSuite, loadSuite } from "./load.js";
import { assignRules } from "./rules.js";
import type { LoadSettings, ProbeSettings, Suite } from "./schema.js";

const DEFAULT_SEED = 7;
const START_TIMEOUT_S = 1800;
const CLIENT_TIMEOUT_S = 3600;

export interface PlannedFile {
  name: string;
  /** A probe or a load, or `command` or `log`. */
  client: string;
  kind: KindName;
  settings: object;
  rules: Rule[];
}

export interface PlannedExperiment {
  name: string;
  /** Absent when the server is already running. */
  launch?: LaunchOptions;
  expect: NonNullable<Experiment["expect"]>;
  startError?: string;
  files: PlannedFile[];
}

export interface Plan extends LoadedSuite {
  experiments: PlannedExperiment[];
  /** Whether some of the suite's experiments are left out. */
  partial: boolean;
  /** Those that were not named, and need a server of their own. */
  unattachable: string[];
  baseUrl?: string;
  seed: number;
  clientTimeoutMs: number;
}

type Experiment = Suite["experiments"][number];

export async function makePlan(options: CaptureOptions): Promise<Plan> {
  checkOptions(options);
  const loaded = await loadSuite(options);
  const { suite } = loaded;
  const baseUrl = options.baseUrl ?? (options.simulate ? undefined : suite["base-url"]);
  if (baseUrl !== undefined) checkAttaching(loaded, options, baseUrl);
  const loads = checkedLoads(loaded);
  const all = suite.experiments.map(
    (experiment, index): PlannedExperiment => ({
      name: experiment.name,
      launch: baseUrl === undefined ? launchOf(loaded, options, index) : undefined,
      expect: experiment.expect ?? "serves",
      startError: experiment["start-error"],
      files: filesOf(loaded, loads, index),
    }),
  );
  checkDistinct(loaded, all);
  assignRules(loaded, all);

  const names = all.map(({ name }) => name);
  const only = options.only?.length ? options.only : undefined;
  const unknown = only?.find((name) => !names.includes(name));
  if (unknown !== undefined) throw invalidOption("only", unknownName("experiment", unknown, names));
  const wanted = suite.experiments.filter(({ name }) => only?.includes(name) ?? true);
  // Whoever names an experiment says that the running server is set up for it.
  const unattachable = wanted
    .filter(
      (each) => baseUrl !== undefined && (each.expect === "start-failure" || (!only && changesServer(each))),
    )
    .map(({ name }) => name);
  const experiments = all.filter(
    ({ name }) => wanted.some((each) => each.name === name) && !unattachable.includes(name),
  );
  if (experiments.length === 0) {
    throw invalidOption(
      "only",
      "each experiment needs a server of its own; name the one that the running server is set up for",
    );
  }
  for (const each of experiments)
    each.files = each.files.filter((file) => each.launch || !isServerFile(file));
  return {
    ...loaded,
    experiments,
    partial: experiments.length < all.length,
    unattachable,
    baseUrl,
    seed: options.seed ?? suite.seed ?? DEFAULT_SEED,
    clientTimeoutMs: 1000 * (suite["client-timeout-s"] ?? CLIENT_TIMEOUT_S),
  };
}

export function isServerFile({ kind }: { kind: KindName }): boolean {
  return kind === "command" || kind === "log";
}

function changesServer({ model, flags = [], env = {} }: Experiment): boolean {
  return model !== undefined || flags.length > 0 || Object.keys(env).length > 0;
}

function checkOptions({ check, simulate, baseUrl, seed, repeat }: CaptureOptions): void {
  if (simulate && baseUrl !== undefined)
    throw invalidOption("baseUrl", "a simulated run starts its own server");
  if (check !== undefined && typeof check !== "boolean")
    throw invalidOption("check", "check must be true or false");
  try {
    planServingBenchmark({ baseUrl, seed, repeat });
  } catch (error) {
    throw error instanceof LoadError ? invalidOption(error.option ?? "", error.message) : error;
  }
}

function checkAttaching({ file }: LoadedSuite, options: CaptureOptions, baseUrl: string): void {
  for (const option of ["program", "port", "serverArgs"] as const) {
    if ([options[option] ?? []].flat().length > 0)
      throw invalidOption(option, "a running server cannot be changed");
  }
  try {
    planServingBenchmark({ baseUrl });
  } catch {
    throw file.errorAt(["base-url"], "must be an http or https URL with no query");
  }
}

function checkedLoads({ file, suite }: LoadedSuite): Map<string, LoadSettings> {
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

function filesOf(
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

function checkDistinct({ file }: LoadedSuite, experiments: PlannedExperiment[]): void {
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

function launchOf({ file, suite }: LoadedSuite, options: CaptureOptions, index: number): LaunchOptions {
  const experiment = suite.experiments[index];
  const { engine } = suite;
  if (!engine && !suite.command) {
    if (options.simulate) return { command: ["simulator", "--port", "{port}"], hideHome: true };
    throw file.errorAt(["engine"], "is required, unless the suite has a command or a base-url");
  }
  const model = experiment.model ?? (options.model && nearby(options.model, file.folder)) ?? suite.model;
  const launch: LaunchOptions = {
    engine,
    command: suite.command,
    model: model ?? (options.simulate && engine ? "simulated" : undefined),
    args: [...(suite.flags ?? []), ...(experiment.flags ?? []), ...(options.serverArgs ?? [])],
    env: { ...suite.env, ...experiment.env },
    cwd: file.folder,
    port: options.port ?? suite.port,
    healthPath: suite["health-path"],
    startTimeoutMs: Math.ceil(1000 * (suite["start-timeout-s"] ?? START_TIMEOUT_S)),
    stopTimeoutMs: 60_000,
    secrets: options.apiKey ? [options.apiKey] : [],
    hideHome: true,
  };
  try {
    describeCommand(launch);
  } catch (error) {
    if (!(error instanceof LauncherError)) throw error;
    const option = error.option ?? "";
    if (option === "model" && model === undefined)
      throw invalidOption("model", `${file.path} names no model, so give one`);
    if (option in options && options[option as keyof CaptureOptions] !== undefined)
      throw invalidOption(option, error.message);
    const holdsAddress = (flags: readonly string[] = []): boolean =>
      flags.some((flag) => /^--(host|port)(=|$)/.test(flag));
    if (option !== "args")
      throw file.errorAt(
        [option.replace("healthPath", "health-path")],
        error.message.replace(`${option} `, ""),
      );
    const problem = "must not hold --host or --port; the server listens on loopback, at the suite's port";
    if (holdsAddress(options.serverArgs)) throw invalidOption("serverArgs", `the server's flags ${problem}`);
    const keys: KeyPath = holdsAddress(suite.flags) ? ["flags"] : ["experiments", index, "flags"];
    throw file.errorAt(keys, problem);
  }
  const [own, ...rest] = programOf(launch);
  return { ...launch, command: [options.program ?? own, ...rest] };
}

/** The program and the arguments that belong to it, such as `sglang serve`. */
function programOf({ engine, command }: LaunchOptions): readonly string[] {
  if (command) return command;
  const words = describeCommand({ engine, model: "MODEL" }).split(" ");
  return words.slice(
    0,
    words.findIndex((word) => word === "MODEL" || word.startsWith("--")),
  );
}

/** A path inside the server's folder is given relative to it, so that the command is the same in any checkout. */
function nearby(model: string, folder: string): string {
  if (!existsSync(model)) return model;
  const path = relative(folder, model);
  return path.startsWith("..") || isAbsolute(path) ? resolve(model) : `./${path}`;
}
