// Names a tuning's folder by a hash of all that decides a trial, so that a rerun resumes only trials that still hold.
// Any change to what is hashed, or to its order, strands the trials that users have saved.
import { existsSync, readdirSync } from "node:fs";
import { resolve } from "node:path";
import { hashOfJson, stampOf } from "@llmkit/core";
import { describeCommand } from "@llmkit/launcher";
import { launchAt } from "../engines/command.js";
import { adapters } from "../engines/list.js";
import type { ModelFacts } from "../model/facts.js";
import { readRoughFacts } from "../model/read.js";
import type { InstalledEngine } from "./installation.js";
import type { TuningJob } from "./job.js";

export const FINGERPRINT_LENGTH = 12;
/** Inherited variables whose names start with one of these and `_` can change what fits, whatever the engine. */
const COMMON_ENV_PREFIXES = ["CUDA", "HIP", "ROCR", "NCCL", "PYTORCH", "LD"];
const ENV_PREFIXES = [...COMMON_ENV_PREFIXES, ...adapters.flatMap(({ envPrefixes }) => envPrefixes)];
const MODEL_FILE = /\.(safetensors|gguf|bin|pt)$|^(hf_quant_)?config\.json$/;

/** A tuning that was saved before its model's layout was supported goes on in the folder that it has. */
export async function folderOf(job: TuningJob, installed: InstalledEngine): Promise<string> {
  const { workDir, simulate, engine } = job.settings;
  const folderFor = (model: ModelFacts): string =>
    resolve(workDir, `${simulate ? "simulated" : engine}-${fingerprintOf({ ...job, model }, installed)}`);
  const folder = folderFor(job.model);
  if (existsSync(folder) || !existsSync(workDir)) return folder;
  const rough = await readRoughFacts(job.settings);
  // Its trials hold only if it counted the same experts in the same layers.
  const hasSameExperts =
    rough?.experts === job.model.experts &&
    String(rough.moeLayerIndices) === String(job.model.moeLayerIndices);
  return rough && hasSameExperts && existsSync(folderFor(rough)) ? folderFor(rough) : folder;
}

function fingerprintOf(job: TuningJob, installed: InstalledEngine): string {
  const { settings, model, machine } = job;
  // The pool is left out, because each trial states its own and all of them inform the forecast.
  const command = describeCommand(launchAt(job, { step: 0, poolTokens: 0 }, "trial"));
  const { nominalSizes, warning: _, ...facts } = model;
  const inputPaths = [model.path, settings.weightsPath, ...possibleInputsIn(settings.serverArgs)];
  const stamps = inputPaths.map((path) => path && stampsOf(path));
  const parts = [
    command,
    { ...facts, ...nominalSizes, stamps },
    [installed, machine.identity, settings.probeTokens, job.world],
    settings.simulate ? [] : inheritedVariables(),
  ];
  return hashOfJson(parts, FINGERPRINT_LENGTH);
}

/** The inherited variables that can change a trial. `morePrefixes` add to those that can change what fits. */
export function inheritedVariables(
  morePrefixes: readonly string[] = [],
): [name: string, value: string | undefined][] {
  const prefixes = [...ENV_PREFIXES, ...morePrefixes];
  const affectsTrial = (name: string): boolean =>
    name === "PYTHONPATH" || prefixes.some((prefix) => name.startsWith(`${prefix}_`));
  const isSecret = (name: string): boolean => /KEY|TOKEN$/.test(name);
  return Object.entries(process.env)
    .filter(([name]) => affectsTrial(name) && !isSecret(name))
    .sort();
}

/** The arguments that may be paths to a draft model, an adapter or a config. A log or a cache changes by itself. */
export function possibleInputsIn(args: readonly string[]): string[] {
  const words = args.flatMap((arg) => arg.split(/(?<=^--[\w-]+)=/));
  return words.filter(
    (word, index) => !word.startsWith("-") && !/log|dump|cache/.test(words[index - 1] ?? ""),
  );
}

/** The size and age of a file, or of each weights file and config in a folder. */
export function stampsOf(path: string): (string | undefined)[] {
  try {
    const names = readdirSync(path).filter((name) => MODEL_FILE.test(name));
    return names.sort().map((name) => stampOf(name, resolve(path)));
  } catch {
    return [stampOf(path)];
  }
}
