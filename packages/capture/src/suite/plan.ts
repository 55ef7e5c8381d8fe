// From checked settings to the experiments that will run, each with its server and its files.
// Every experiment is planned, also one that is left out, so that a mistake in the suite never waits for a later run.
import { LoadError, planServingBenchmark } from "@llmkit/load";
import { CaptureError, unknownName } from "../error.js";
import { DEFAULT_SEED } from "../option-table.js";
import type { CaptureSettings } from "../options.js";
import { isServerFile } from "../recording/names.js";
import { launchOf } from "./launch.js";
import { loadSuite } from "./load.js";
import { checkDistinctFiles, checkLoads, filesOf } from "./outputs.js";
import { assignRules } from "./rules.js";
import type { SuiteExperiment } from "./schema.js";
import { experimentMasker } from "./secrets.js";
import type { LoadedSuite, PlannedExperiment, RunPlan } from "./types.js";

const DEFAULT_CLIENT_TIMEOUT_S = 3600;

export async function makePlan(settings: CaptureSettings): Promise<RunPlan> {
  checkGivenUrl(settings);
  const loaded = await loadSuite(settings);
  const { suite } = loaded;
  const baseUrl = settings.baseUrl ?? (settings.simulate ? undefined : suite["base-url"]);
  const usesRunningServer = baseUrl !== undefined;
  if (usesRunningServer) checkRunningServer(loaded, settings, baseUrl);

  const loads = checkLoads(loaded);
  const all = suite.experiments.map(
    (experiment, index): PlannedExperiment => ({
      name: experiment.name,
      launch: usesRunningServer ? undefined : launchOf(loaded, settings, index),
      expect: experiment.expect ?? "serves",
      startError: experiment["start-error"],
      files: filesOf(loaded, loads, index),
      masker: experimentMasker(suite, settings, index),
    }),
  );
  checkDistinctFiles(loaded, all);
  assignRules(loaded, all);

  const { chosen, needOwnServer } = chooseExperiments(suite.experiments, settings, usesRunningServer);
  const experiments = all.filter(({ name }) => chosen.includes(name));
  return {
    ...loaded,
    experiments: usesRunningServer ? experiments.map(withoutServerFiles) : experiments,
    partial: experiments.length < all.length,
    needOwnServer,
    baseUrl,
    seed: settings.seed ?? suite.seed ?? DEFAULT_SEED,
    clientTimeoutMs: 1000 * (suite["client-timeout-s"] ?? DEFAULT_CLIENT_TIMEOUT_S),
  };
}

function chooseExperiments(
  experiments: SuiteExperiment[],
  { only = [] }: CaptureSettings,
  usesRunningServer: boolean,
): { chosen: string[]; needOwnServer: string[] } {
  const names = experiments.map(({ name }) => name);
  const unknown = only.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw CaptureError.blameOption("only", unknownName("experiment", unknown, names));
  }

  const chosen: string[] = [];
  const needOwnServer: string[] = [];
  for (const experiment of experiments) {
    const isNamed = only.includes(experiment.name);
    if (only.length > 0 && !isNamed) continue;
    // Whoever names an experiment says that the running server is set up for it.
    const needsStart = experiment.expect === "start-failure" || (changesServer(experiment) && !isNamed);
    if (usesRunningServer && needsStart) needOwnServer.push(experiment.name);
    else chosen.push(experiment.name);
  }
  if (chosen.length === 0) {
    const message =
      "each experiment needs a server of its own; name the one that the running server is set up for";
    throw CaptureError.blameOption("only", message);
  }
  return { chosen, needOwnServer };
}

function changesServer({ model, flags = [], env = {} }: SuiteExperiment): boolean {
  return model !== undefined || flags.length > 0 || Object.keys(env).length > 0;
}

/** A running server gives no command and no log. */
function withoutServerFiles(experiment: PlannedExperiment): PlannedExperiment {
  return { ...experiment, files: experiment.files.filter((file) => !isServerFile(file)) };
}

/** The load generator decides which URLs it takes. */
function checkGivenUrl({ baseUrl }: CaptureSettings): void {
  try {
    planServingBenchmark({ baseUrl });
  } catch (error) {
    throw error instanceof LoadError ? CaptureError.wrap("invalid-option", error) : error;
  }
}

function checkRunningServer({ file }: LoadedSuite, settings: CaptureSettings, baseUrl: string): void {
  const refusal = (option: string) => CaptureError.blameOption(option, "a running server cannot be changed");
  if (settings.program !== undefined) throw refusal("program");
  if (settings.port !== undefined) throw refusal("port");
  if (settings.serverArgs?.length) throw refusal("serverArgs");
  try {
    planServingBenchmark({ baseUrl });
  } catch {
    throw file.errorAt(["base-url"], "must be an http or https URL");
  }
}
