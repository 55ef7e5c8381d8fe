// Finds the engine on this machine, and refuses what only a real launch would trip over.
import { findProgram, pythonOf, type SpawnOptions, stampOf } from "@llmkit/core";
import { pythonVersions } from "@llmkit/engines";
import type { Advice } from "../engines/adapter.js";
import { launchAt } from "../engines/command.js";
import { adapterOf } from "../engines/list.js";
import { TunerError } from "../error.js";
import type { TuningJob } from "./job.js";

export interface InstalledEngine {
  /** The versions of Python and its packages, where the engine runs on Python. */
  versions: Record<string, string | null>;
  /** Changes when the program's file is replaced. */
  stamp?: string;
}

export async function inspectInstallation(job: TuningJob): Promise<InstalledEngine> {
  const { settings, machine } = job;
  if (settings.simulate) return { versions: {} };
  const adapter = adapterOf(settings.engine);

  const [programName = ""] = launchAt(job, { step: 0, poolTokens: 0 }, "trial").command ?? [];
  const advice = { fix: adapter.installHint, option: adapter.programOption };
  const installed = await inspectProgram(programName, settings, advice);

  const problem = adapter.findLaunchProblem?.(job);
  if (problem) throw TunerError.blameOption(problem.option, problem.message);
  const visibleGpus = machine.foundGpus.length;
  if (visibleGpus > 0 && visibleGpus < settings.tensorParallelSize) {
    throw TunerError.invalidOption(
      "tensorParallelSize",
      `is ${settings.tensorParallelSize}, but only ${visibleGpus} GPUs are visible`,
    );
  }
  return installed;
}

/** Throws with `advice` if there is no such program. */
export async function inspectProgram(
  name: string,
  where: SpawnOptions,
  advice: Advice,
): Promise<InstalledEngine> {
  const program = findProgram(name, where);
  if (!program) {
    const message = `${name} is no executable file, nor a command on PATH; ${advice.fix}`;
    throw new TunerError("engine-missing", message, { option: advice.option });
  }
  const python = await pythonOf(program, where);
  const versions = python ? await pythonVersions(python, where) : {};
  return { versions, stamp: stampOf(program) };
}
