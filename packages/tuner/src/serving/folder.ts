// Names the folder of a tune-serving run by a hash of all that decides a trial, so that a rerun resumes only trials
// that still hold.
import { cpus, hostname } from "node:os";
import { resolve } from "node:path";
import { canonical, hashOfJson } from "@llmkit/core";
import { findLaunchableEngine } from "@llmkit/engines";
import { describeCommand } from "@llmkit/launcher";
import { usableCpus } from "@llmkit/system";
import { FINGERPRINT_LENGTH, inheritedVariables, possibleInputsIn, stampsOf } from "../run/fingerprint.js";
import { type InstalledEngine, inspectProgram } from "../run/installation.js";
import type { ServingJob } from "./job.js";
import { launchOf, maskerOf } from "./space/command.js";

/** Inherited variables whose names start with one of these and `_` change a server's speed. */
const SPEED_ENV_PREFIXES = ["OMP", "MKL", "KMP", "OLLAMA"];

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
export function servingFolderOf(job: ServingJob, installed: InstalledEngine): string {
  const { workDir, simulate, engine = "command", model, serverArgs, datasetPath } = job.settings;
  const variedArgs = job.axes.flatMap(({ flag, values }) => values.flatMap((value) => [`--${flag}`, value]));
  const inputPaths = [model, datasetPath, ...possibleInputsIn([...serverArgs, ...variedArgs])];
  const stamps = inputPaths.map((path) => path && stampsOf(path));
  const { gpus, isGpuShared } = job;
  // Without nvidia-smi, another GPU cannot be told from this one, but another machine can.
  const machine = [gpus.length > 0 ? gpus : hostname(), cpus()[0]?.model, usableCpus(), isGpuShared];
  const surroundings = simulate ? [] : [machine, inheritedVariables(SPEED_ENV_PREFIXES)];
  const fingerprint = hashOfJson(
    [canonical(setUpOf(job)), stamps, installed, surroundings],
    FINGERPRINT_LENGTH,
  );
  return resolve(workDir, `serving-${simulate ? "simulated" : engine}-${fingerprint}`);
}
