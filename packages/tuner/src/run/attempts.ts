// Connects the search to real launches: which trials count, when one is tried again, and when the search must stop.
import { join } from "node:path";
import { formatBytes, GIB } from "@llmkit/core";
import type { TrialPoint } from "../engines/adapter.js";
import type { StepSearch } from "../search/search.js";
import { runTrial } from "../trial/run.js";
import { deservesRetry, lacksMemory, passesWith, type Trial } from "../trial/trial.js";
import { readUsedBytes } from "./hardware.js";
import type { TuningJob } from "./job.js";
import type { SavedTrials } from "./state.js";
import { SearchStop, stopForTrial } from "./stop.js";

/** The most that CUDA and NCCL take for themselves before the weights are loaded. */
const MAX_CONTEXT_BYTES = 2 * GIB;
/** Between two trials, other processes may take this share of `allowUsedBytes` without voiding a failure. */
const ALLOWED_DRIFT_SHARE = 0.25;

export function searchOf(job: TuningJob, saved: SavedTrials, poolTokens: number): StepSearch<Trial> {
  // A trial that lacked memory while other processes held some of it proves nothing.
  const counts = (trial: Trial): boolean =>
    trial.outcome === "passed" || (lacksMemory(trial) && bytesTakenByOthers(job, saved.trials, trial) === 0);
  return {
    estimate: job.estimate,
    poolTokens,
    trials: () => saved.trials.filter(counts),
    attempt: (step) => attempt(job, saved, { step, poolTokens }),
  };
}

async function attempt(job: TuningJob, saved: SavedTrials, point: TrialPoint): Promise<Trial> {
  let trial = await launch(job, saved, point);
  if (deservesRetry(trial)) trial = await launch(job, saved, point);
  if (trial.outcome === "passed") return trial;

  if (lacksMemory(trial)) {
    const takenBytes = bytesTakenByOthers(job, saved.trials, trial);
    if (takenBytes === 0) return trial;
    const message = `the GPU had ${formatBytes(takenBytes)} less free at the start than it should, so others are using it; end them, or allow more`;
    throw new SearchStop("gpu-busy", message, { option: "allowUsedBytes", lines: trial.lines });
  }

  const stop = stopForTrial(job, trial, join(saved.folder, trial.log));
  if (point.step > 0 || !deservesRetry(trial)) throw stop;
  // Some models crash with no expert on the GPU, which does no harm if another count has passed.
  if (passesWith(saved.trials, point.poolTokens).length > 0) return trial;
  stop.message = `one step of experts lacks memory, which a smaller KV pool may mend; with none, ${stop.message}`;
  throw stop;
}

/** Runs one trial and saves it. */
async function launch(job: TuningJob, saved: SavedTrials, point: TrialPoint): Promise<Trial> {
  const { settings, machine } = job;
  settings.signal?.throwIfAborted();
  const usedBytes = await readUsedBytes(machine.foundGpus);
  if (usedBytes !== undefined && usedBytes > settings.allowUsedBytes) {
    const message = `other processes hold ${formatBytes(usedBytes)} of a GPU; end them, or allow that much`;
    throw new SearchStop("gpu-busy", message, { option: "allowUsedBytes" });
  }

  const trial = await runTrial(job, {
    ...point,
    number: Math.max(0, ...saved.trials.map(({ number }) => number)) + 1,
    folder: saved.folder,
    measuresSpeed: settings.speedPoints > 0 && point.poolTokens === settings.maxTotalTokens,
  });
  trial.figures.usedBeforeBytes = usedBytes;
  // An earlier pass shows that the engine does offload, whatever its log says.
  if (trial.outcome === "offload-inactive" && saved.trials.some(({ outcome }) => outcome === "passed")) {
    trial.outcome = "gpu-oom";
  }
  await saved.add(trial);
  settings.onProgress?.({ phase: "ended", trial });
  return trial;
}

/** What other processes held when a trial started, as far as its figures show. It is 0 if that much is allowed. */
function bytesTakenByOthers(
  { settings, machine }: TuningJob,
  trials: readonly Trial[],
  { figures }: Trial,
): number {
  const { freeAtStartBytes = Infinity, capacityBytes = 0, usedBeforeBytes = 0 } = figures;

  // The first sign is less free memory than another trial had, or than this run had as it started.
  const maxFreeBytes = Math.max(0, ...trials.map((trial) => trial.figures.freeAtStartBytes ?? 0));
  const driftBytes = Math.max(
    maxFreeBytes - freeAtStartBytes,
    usedBeforeBytes - (machine.usedBytes ?? Infinity),
  );
  const hasDrifted = driftBytes > ALLOWED_DRIFT_SHARE * settings.allowUsedBytes;

  // The second sign is less free memory than the GPU's size leads one to expect.
  const missingBytes = capacityBytes - freeAtStartBytes - MAX_CONTEXT_BYTES;
  const isMissing = missingBytes > settings.allowUsedBytes;

  return Math.max(hasDrifted ? driftBytes : 0, isMissing ? missingBytes : 0);
}
