import { join } from "node:path";
import { codeOf, maxOf, packageVersions } from "@llmkit/core";
import { describeCommand } from "@llmkit/launcher";
import {
  createResult,
  SERVING_TUNING_TOOL,
  type ServingTuning,
  type ServingTuningResult,
  stopReason,
} from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import { TunerError } from "../error.js";
import { openSavedTrials, type SavedTrials } from "../run/state.js";
import { SearchStop } from "../run/stop.js";
import { inspectServer, servingFolderOf, setUpOf } from "./folder.js";
import { prepareServingJob, type ServingJob } from "./job.js";
import type { ServingTunerOptions } from "./options.js";
import { launchesOf } from "./plan.js";
import { buildServingResult, publicTrial } from "./result/result.js";
import { stopForSetUpFault } from "./result/stop.js";
import { reconsidered, refuseForeignTrials } from "./resume.js";
import { judged, mayBeChance, referenceOf } from "./search/judge.js";
import { type LaunchRequest, searchFlags, typicalLaunchMs } from "./search/search.js";
import { flagsOf, launchOf } from "./space/command.js";
import { runServingTrial } from "./trial/run.js";
import { isSetUpFault, type SavedServingTrial, servingTrialFormat } from "./trial/trial.js";

type SavedServingTrials = SavedTrials<SavedServingTrial>;

/**
 * Finds the flags that serve a load best, and confirms their gain over the defaults. What can be known before a launch
 * throws. Later, a failure or an abort gives the result so far, with its `error` set.
 */
export async function tuneServing(options: ServingTunerOptions = {}): Promise<ServingTuningResult> {
  const startMs = performance.now();
  const job = await prepareServingJob(options);
  const { settings } = job;
  const installed = await inspectServer(job);
  const folder = servingFolderOf(job, installed);
  const document = await createResult({ tool: SERVING_TUNING_TOOL, packages: packageVersions(manifestUrl) });
  document.environment.server = { engine: settings.engine, ...installed.versions };
  const header = { ...setUpOf(job), versions: installed.versions };
  const saved = await openSavedTrials<SavedServingTrial>(folder, servingTrialFormat, header, settings.fresh);

  const resumed = saved.trials.length;
  const timeLeftMs = (): number => (settings.maxTimeMs ?? Infinity) - (performance.now() - startMs);
  const deadline =
    settings.maxTimeMs === undefined ? undefined : AbortSignal.timeout(Math.max(0, Math.floor(timeLeftMs())));
  const signal = AbortSignal.any([settings.signal, deadline].filter((each) => each !== undefined));
  const trials = (): SavedServingTrial[] => saved.trials.map((trial) => reconsidered(job, trial));
  let stoppedBy: ServingTuning["stoppedBy"] = "error";
  let lines: string[] | undefined;
  try {
    refuseForeignTrials(job, saved.trials, folder);
    for (const warning of job.warnings) settings.onProgress?.({ phase: "warning", ...warning });
    if (resumed > 0) settings.onProgress?.({ phase: "resumed", trials: resumed, folder });
    const { seed, maxLaunches } = settings;
    const launch = (request: LaunchRequest): Promise<void> => launchTrial(job, saved, request, signal);
    stoppedBy = await searchFlags({
      space: job.space,
      looks: job.looks,
      seed,
      maxLaunches,
      timeLeftMs,
      trials,
      launch,
    });
  } catch (error) {
    const isExpected = error instanceof SearchStop || error instanceof TunerError || signal.aborted;
    if (!isExpected || codeOf(error) === "bad-state") throw error;
    if (deadline?.aborted && !settings.signal?.aborted) stoppedBy = "max-time";
    else document.error = stopReason(error, settings.signal);
    if (error instanceof SearchStop) lines = error.lines;
  } finally {
    saved.close();
  }
  return buildServingResult(document, job, trials(), { stoppedBy, resumed, folder, lines });
}

function expectedTimeLeftMs(
  job: ServingJob,
  trials: readonly SavedServingTrial[],
  { phase }: LaunchRequest,
): number | undefined {
  const confirmed = trials.length - 1 - trials.findLastIndex((trial) => trial.phase === "search");
  const toConfirm = 2 * job.looks.first;
  const launchesLeft =
    phase === "confirmation"
      ? Math.max(1, toConfirm - confirmed)
      : Math.max(1 + toConfirm, launchesOf(job).expected - trials.length);
  const launchMs = typicalLaunchMs(trials);
  return launchMs && launchesLeft * launchMs;
}

/** Runs one trial and saves it. A failure that no flag set can mend stops the run. */
async function launchTrial(
  job: ServingJob,
  saved: SavedServingTrials,
  request: LaunchRequest,
  signal: AbortSignal,
): Promise<void> {
  signal.throwIfAborted();
  const number = maxOf([0, ...saved.trials.map((trial) => trial.number)]) + 1;
  job.settings.onProgress?.({
    phase: "launching",
    number,
    flags: request.set === null ? null : flagsOf(job, request.set),
    isConfirmation: request.phase === "confirmation",
    command: describeCommand(launchOf(job, request.set, "trial")),
    timeLeftMs: expectedTimeLeftMs(job, saved.trials, request),
  });
  const trial = await runServingTrial(job, {
    ...request,
    number,
    folder: saved.folder,
    reference: referenceOf(saved.trials),
    isReferenceFinal: saved.trials.some(({ set, outcome }) => set === null && outcome === "passed"),
    signal,
  });
  await saved.add(trial);
  job.settings.onProgress?.({
    phase: "ended",
    trial: publicTrial(judged(saved.trials)[saved.trials.length - 1]),
  });
  if (!isSetUpFault(trial) || mayBeChance(saved.trials, saved.trials.length - 1)) return;
  throw stopForSetUpFault(trial, join(saved.folder, trial.log));
}
