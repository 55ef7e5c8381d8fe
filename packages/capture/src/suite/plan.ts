// From checked settings to the experiments that will run, each with its server and its files.

import type { Masker } from "@llmkit/core";
import type { LaunchOptions } from "@llmkit/launcher";
import { LoadError, planServingBenchmark } from "@llmkit/load";
import { invalidOption, unknownName } from "../error.js";
import type { CaptureOptions } from "../options.js";
import { isServerFile } from "../recording/names.js";
import { launchOf } from "./launch.js";
import { type LoadedSuite, loadSuite } from "./load.js";
import { checkDistinct, checkedLoads, filesOf, type PlannedFile } from "./outputs.js";
import { assignRules } from "./rules.js";
import type { Suite } from "./schema.js";
import { experimentMasker } from "./secrets.js";

const DEFAULT_SEED = 7;
const CLIENT_TIMEOUT_S = 3600;

export interface PlannedExperiment {
  name: string;
  /** Absent when the server is already running. */
  launch?: LaunchOptions;
  expect: NonNullable<Experiment["expect"]>;
  startError?: string;
  files: PlannedFile[];
  /** For all that the experiment writes. */
  masker: Masker;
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
      masker: experimentMasker(suite, options, index),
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

function changesServer({ model, flags = [], env = {} }: Experiment): boolean {
  return model !== undefined || flags.length > 0 || Object.keys(env).length > 0;
}

function checkOptions({ check, overwrite, simulate, baseUrl, seed, repeat }: CaptureOptions): void {
  if (simulate && baseUrl !== undefined)
    throw invalidOption("baseUrl", "a simulated run starts its own server");
  if (check !== undefined && typeof check !== "boolean")
    throw invalidOption("check", "check must be true or false");
  if (overwrite !== undefined && typeof overwrite !== "boolean")
    throw invalidOption("overwrite", "overwrite must be true or false");
  if (check && overwrite) throw invalidOption("overwrite", "a check never replaces the baseline");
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
    throw file.errorAt(["base-url"], "must be an http or https URL");
  }
}
