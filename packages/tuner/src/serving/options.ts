// Turns the options of tune-serving into checked settings.
import { type CheckedOptions, checkOptions, type OptionsOf, withoutUndefined } from "@llmkit/core";
import { hasFlag } from "@llmkit/engines";
import type { ServingBenchmarkOptions } from "@llmkit/load";
import { DEFAULT_TRIAL_MS } from "@llmkit/load/option-table";
import type { FlagSet, ServingTrial, Warning } from "@llmkit/results";
import { TunerError } from "../error.js";
import { DEFAULT_LOAD_MS, servingTunerOptions, trialLoadOptions } from "./option-table.js";

/** A simulated run has a load of its own, which is small so that the whole run takes under a minute. */
const SIMULATED_LOAD = { durationMs: 500, maxConcurrency: 32, requestRate: 50 };
const SIMULATED_LENGTHS = { randomInputLen: 256, randomOutputLen: 32 };

export interface ServingTunerOptions extends OptionsOf<typeof servingTunerOptions> {
  /** Stops the run. The trials that ended are kept. */
  signal?: AbortSignal;
  onProgress?(progress: ServingTunerProgress): void;
}

export type ServingTunerProgress =
  | ({ phase: "warning" } & Warning)
  | { phase: "resumed"; trials: number; folder: string }
  | {
      phase: "launching";
      number: number;
      flags: FlagSet | null;
      isConfirmation: boolean;
      command: string;
      /** An estimate, once a trial has been timed. */
      timeLeftMs?: number;
    }
  | { phase: "log"; line: string }
  | { phase: "loading"; length: "short" | "full" }
  | { phase: "ended"; trial: ServingTrial };

export type ServingTunerSettings = CheckedOptions<typeof servingTunerOptions> &
  Pick<ServingTunerOptions, "signal" | "onProgress">;

/** One full load, with one value where `bench-serving` takes a list. */
export type TrialLoad = ServingBenchmarkOptions & { maxConcurrency?: number; requestRate?: number };

export function resolveServingSettings(options: ServingTunerOptions): ServingTunerSettings {
  const checked = checkOptions(servingTunerOptions, options, TunerError);
  const settings = { ...checked, signal: options.signal, onProgress: options.onProgress };
  if (settings.maxConcurrency === Infinity) settings.maxConcurrency = undefined;
  if (settings.requestRate === Infinity) settings.requestRate = undefined;
  checkServer(settings);
  return withLoadDefaults(settings, options);
}

/** Whether the user gave a whole command, as is needed without an engine. */
export function hasCommand({ program, serverArgs }: ServingTunerSettings): boolean {
  return program !== undefined || (serverArgs.length > 0 && !serverArgs[0].startsWith("-"));
}

function checkServer(settings: ServingTunerSettings): void {
  const { engine, model, serverArgs, simulate } = settings;
  if (engine !== undefined) {
    const addressFlag = ["--host", "--port"].find((flag) => hasFlag(serverArgs, flag));
    if (!addressFlag) return;
    const message = `the server's arguments must not hold ${addressFlag}, which the search sets`;
    throw TunerError.blameOption(addressFlag === "--port" ? "port" : "serverArgs", message);
  }
  if (simulate) return;
  if (!hasCommand(settings))
    throw TunerError.invalidOption("engine", "is required, unless a whole command follows --");
  if (model !== undefined) {
    throw TunerError.invalidOption("model", "needs an engine; without one, put the model in the command");
  }
}

function withLoadDefaults(settings: ServingTunerSettings, given: ServingTunerOptions): ServingTunerSettings {
  const { simulate, searchRate, maxConcurrency, requestRate, numPrompts, datasetPath } = settings;
  const filled = { ...settings };
  if ((settings.arrival ?? settings.burstiness) !== undefined && requestRate === undefined && !searchRate) {
    throw TunerError.invalidOption(settings.arrival ? "arrival" : "burstiness", "needs a request rate");
  }
  // A file may be a trace, which has its own times.
  const hasLoad = searchRate || (maxConcurrency ?? requestRate ?? numPrompts ?? datasetPath) !== undefined;
  if (!hasLoad && !simulate) {
    const message =
      "the best flags depend on the load, so give a concurrency, a request rate or a search for the rate";
    throw TunerError.blameOption("maxConcurrency", message);
  }
  if (simulate) {
    if (!hasLoad) filled.maxConcurrency = SIMULATED_LOAD.maxConcurrency;
    if (searchRate) filled.requestRate ??= SIMULATED_LOAD.requestRate;
    filled.randomInputLen = given.randomInputLen ?? SIMULATED_LENGTHS.randomInputLen;
    filled.randomOutputLen = given.randomOutputLen ?? SIMULATED_LENGTHS.randomOutputLen;
  }
  if (numPrompts === undefined) {
    const realMs = searchRate ? DEFAULT_TRIAL_MS : DEFAULT_LOAD_MS;
    filled.durationMs ??= simulate ? SIMULATED_LOAD.durationMs : realMs;
  }
  return filled;
}

export function trialLoadOf(settings: ServingTunerSettings): TrialLoad {
  const names = Object.keys(trialLoadOptions) as (keyof typeof trialLoadOptions)[];
  return withoutUndefined(Object.fromEntries(names.map((name) => [name, settings[name]])));
}
