// Gathers all that is known before the first launch of tune-serving. A dry run goes no further.
import { formatBytes, GIB } from "@llmkit/core";
import { findLaunchableEngine } from "@llmkit/engines";
import { describeCommand, LauncherError } from "@llmkit/launcher";
import { checkServingBenchmark } from "@llmkit/load";
import type { ServingTuning, Warning } from "@llmkit/results";
import { findVisibleGpus, type Gpu, usableCpus } from "@llmkit/system";
import { TunerError } from "../error.js";
import { readUsedBytes } from "../run/hardware.js";
import {
  hasCommand,
  resolveServingSettings,
  type ServingTunerOptions,
  type TrialLoad,
  trialLoadOf,
} from "./options.js";
import { type Looks, looksFor } from "./search/confirm.js";
import { axesOf } from "./space/axes.js";
import { launchOf, type TunedServer } from "./space/command.js";
import { Space } from "./space/space.js";
import { simulatedFlagOf } from "./trial/simulate.js";

/** The search looks at every set before each launch, which takes about a second with this many. */
const MAX_SETS = 10_000;
/** A desktop takes less than this of a GPU. */
const MAX_OTHERS_BYTES = 2 * GIB;
/** What a simulated run shows in its commands, where the user names no model or no command. */
const SIMULATOR_COMMAND = ["llmkit-simulator", "--port", "{port}", "--timing", "batching"];

export interface ServingJob extends TunedServer {
  load: TrialLoad;
  limits: ServingTuning["limits"];
  looks: Looks;
  gpus: Gpu[];
  /** Whether other processes held memory on the GPU as the run started. */
  isGpuShared: boolean;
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
  const gpus = settings.simulate ? [] : await findVisibleGpus(settings.env);
  // Which GPUs a command takes is unknown, but nearly every one takes the first.
  const usedBytes = (await readUsedBytes(gpus.slice(0, 1))) ?? 0;
  const { ttftMs, tpotMs, searchRate, searchPercentile } = settings;
  return {
    ...server,
    load,
    limits: { ttftMs, tpotMs, percentile: searchRate ? searchPercentile : undefined },
    looks: looksFor(settings),
    gpus,
    isGpuShared: usedBytes > MAX_OTHERS_BYTES,
    warnings: settings.simulate ? simulationWarnings(server) : sharedGpuWarnings(usedBytes),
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

function sharedGpuWarnings(usedBytes: number): Warning[] {
  if (usedBytes <= MAX_OTHERS_BYTES) return [];
  const message = `other processes hold ${formatBytes(usedBytes)} of the first GPU, which changes what fits and how fast it runs`;
  return [{ code: "gpu-shared", severity: "inconclusive", message }];
}
