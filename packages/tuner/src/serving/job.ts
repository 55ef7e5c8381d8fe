// Gathers all that is known before the first launch of tune-serving. A dry run goes no further.
import { cpus, hostname } from "node:os";
import { resolve } from "node:path";
import { canonical, hashOfJson } from "@llmkit/core";
import { findLaunchableEngine } from "@llmkit/engines";
import { describeCommand, LauncherError } from "@llmkit/launcher";
import { checkServingBenchmark } from "@llmkit/load";
import type { ServingTuning, Warning } from "@llmkit/results";
import { findVisibleGpus, usableCpus } from "@llmkit/system";
import { TunerError } from "../error.js";
import { FINGERPRINT_LENGTH, inheritedVariables, possibleInputsIn, stampsOf } from "../run/fingerprint.js";
import { type InstalledEngine, inspectProgram } from "../run/installation.js";
import {
  hasCommand,
  resolveServingSettings,
  type ServingTunerOptions,
  type TrialLoad,
  trialLoadOf,
} from "./options.js";
import { type Looks, looksFor } from "./search/confirm.js";
import { axesOf } from "./space/axes.js";
import { launchOf, maskerOf, type TunedServer } from "./space/command.js";
import { Space } from "./space/space.js";
import { simulatedFlagOf } from "./trial/simulate.js";

/** The search looks at every set before each launch, which takes about a second with this many. */
const MAX_SETS = 10_000;
/** Inherited variables whose names start with one of these and `_` change a server's speed. */
const SPEED_ENV_PREFIXES = ["OMP", "MKL", "KMP", "OLLAMA"];
/** What a simulated run shows in its commands, where the user names no model or no command. */
const SIMULATOR_COMMAND = ["llmkit-simulator", "--port", "{port}", "--timing", "batching"];

export interface ServingJob extends TunedServer {
  load: TrialLoad;
  limits: ServingTuning["limits"];
  looks: Looks;
  warnings: Warning[];
}

export async function prepareServingJob(options: ServingTunerOptions): Promise<ServingJob> {
  const settings = resolveServingSettings(options);
  const axes = axesOf(settings, { cpus: usableCpus(), concurrency: settings.maxConcurrency });
  const setCount = axes.reduce((product, { size }) => product * size, 1);
  if (setCount > MAX_SETS) {
    throw TunerError.invalidOption(
      "vary",
      `gives ${setCount} flag sets, and the limit is ${MAX_SETS}; take fewer values`,
    );
  }

  const server = {
    settings: settings.simulate ? withExampleServer(settings) : settings,
    axes,
    space: new Space(axes),
  };
  checkCommands(server);
  const load = trialLoadOf(settings);
  await checkServingBenchmark({ ...load, signal: settings.signal });
  const { ttftMs, tpotMs, searchRate, searchPercentile } = settings;
  return {
    ...server,
    load,
    limits: { ttftMs, tpotMs, percentile: searchRate ? searchPercentile : undefined },
    looks: looksFor(settings),
    warnings: settings.simulate ? simulationWarnings(server) : [],
  };
}

/** A simulated run needs no model and no command, but its answer is a command all the same. */
function withExampleServer(settings: TunedServer["settings"]): TunedServer["settings"] {
  const { engine, model, serverArgs } = settings;
  if (engine) return { ...settings, model: model ?? findLaunchableEngine(engine).launch.exampleModel };
  return {
    ...settings,
    model: undefined,
    serverArgs: hasCommand(settings) ? serverArgs : [...SIMULATOR_COMMAND, ...serverArgs],
  };
}

/** Refuses now what the launcher would refuse at a launch. */
function checkCommands(server: TunedServer): void {
  try {
    for (const set of [null, 0, server.space.size - 1]) describeCommand(launchOf(server, set, "trial"));
  } catch (error) {
    if (!(error instanceof LauncherError)) throw error;
    const { option = "", problem } = error;
    if (problem && ["env", "model", "port", "healthPath"].includes(option))
      throw TunerError.invalidOption(option, problem);
    throw TunerError.blameOption("serverArgs", error.message);
  }
}

function simulationWarnings({ settings, axes }: TunedServer): Warning[] {
  const idle = axes.filter(
    ({ spellings }) => !spellings.some((flag) => simulatedFlagOf(flag, settings.engine)),
  );
  if (idle.length === 0) return [];
  const message = `the simulator has nothing like ${idle.map(({ name }) => name).join(" or ")}, so varying that changes nothing here`;
  return [{ code: "not-simulated", severity: "note", message }];
}

/** Throws if the server's program is missing. */
export async function inspectServer(job: ServingJob): Promise<InstalledEngine> {
  const { settings } = job;
  if (settings.simulate) return { versions: {} };
  const [program = ""] = launchOf(job, null, "trial").command ?? [];
  const fix = findLaunchableEngine(settings.engine)?.installation.install ?? "check the command";
  return inspectProgram(program, settings, { fix, option: settings.engine && "program" });
}

/** What the folder's name is a hash of, and what `trials.json` starts with. It holds no secret. */
export function setUpOf(job: ServingJob): object {
  // A new key or another header changes no trial.
  const { apiKey: _key, headers: _headers, timeoutMs: _timeout, ...load } = job.load;
  return {
    command: describeCommand(launchOf(job, null, "serve")),
    space: job.axes.map(({ flag, labels }) => ({ flag, values: labels })),
    load: maskerOf(job).maskData({ ...load, seed: job.settings.seed }),
  };
}

/** Any change to what is hashed strands the trials that users have saved. */
export async function servingFolderOf(job: ServingJob, installed: InstalledEngine): Promise<string> {
  const { workDir, simulate, engine = "command", model, serverArgs, datasetPath, env } = job.settings;
  const variedArgs = job.axes.flatMap(({ flag, values }) => values.flatMap((value) => [`--${flag}`, value]));
  const inputPaths = [model, datasetPath, ...possibleInputsIn([...serverArgs, ...variedArgs])];
  const stamps = inputPaths.map((path) => path && stampsOf(path));
  const gpus = simulate ? [] : await findVisibleGpus(env);
  // Without nvidia-smi, another GPU cannot be told from this one, but another machine can.
  const machine = [gpus.length > 0 ? gpus : hostname(), cpus()[0]?.model, usableCpus()];
  const surroundings = simulate ? [] : [machine, inheritedVariables(SPEED_ENV_PREFIXES)];
  const fingerprint = hashOfJson(
    [canonical(setUpOf(job)), stamps, installed, surroundings],
    FINGERPRINT_LENGTH,
  );
  return resolve(workDir, `serving-${simulate ? "simulated" : engine}-${fingerprint}`);
}
