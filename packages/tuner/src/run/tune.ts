import { packageVersions } from "@llmkit/core";
import { describeCommand } from "@llmkit/launcher";
import { createResult, stopReason, type TuningResult } from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import { launchAt } from "../engines/command.js";
import { TunerError } from "../error.js";
import type { TunerOptions, TunerSettings } from "../options.js";
import { buildResult, type SearchFindings } from "../report/result.js";
import { type Confirmation, findAnswer, findMax } from "../search/search.js";
import { trialFormat } from "../trial/format.js";
import { type Trial, usedNoGpu } from "../trial/trial.js";
import { searchOf } from "./attempts.js";
import { folderOf } from "./fingerprint.js";
import { inspectInstallation } from "./installation.js";
import { prepareJob, type TuningJob } from "./job.js";
import { openSavedTrials, type SavedTrials } from "./state.js";
import { SearchStop, stopForNothingFits } from "./stop.js";

/**
 * Finds the most experts that fit on the GPU, and confirms a count that leaves a margin. What can be known
 * before a launch throws. Later, a failure or an abort gives the result so far, with its `error` set.
 */
export async function tuneExperts(options: TunerOptions = {}): Promise<TuningResult> {
  const job = await prepareJob(options);
  const { settings } = job;
  const installed = await inspectInstallation(job);
  const folder = await folderOf(job, installed);

  const document = await createResult({ tool: "tune-experts", packages: packageVersions(manifestUrl) });
  document.environment.server = { engine: settings.engine, ...installed.versions };
  const header = {
    command: describeCommand(launchAt(job, { step: 0, poolTokens: settings.maxTotalTokens }, "serve")),
    versions: installed.versions,
    hardware: job.machine.hardware,
  };
  const saved = await openSavedTrials(folder, trialFormat, header, settings.fresh);

  const findings: SearchFindings = { resumed: saved.trials.length, sweep: new Map() };
  try {
    for (const warning of job.warnings) settings.onProgress?.({ phase: "warning", ...warning });
    if (findings.resumed > 0) settings.onProgress?.({ phase: "resumed", trials: findings.resumed, folder });
    await search(job, saved, findings);
  } catch (error) {
    const isExpected = error instanceof SearchStop || error instanceof TunerError || settings.signal?.aborted;
    if (!isExpected) throw error;
    document.error = stopReason(error, settings.signal);
    if (error instanceof SearchStop) findings.lines = error.lines;
  } finally {
    saved.close();
  }
  return buildResult(document, job, saved, findings);
}

/** Fills in `findings` as it goes, so that a search that stops keeps what it had found. */
async function search(job: TuningJob, saved: SavedTrials, findings: SearchFindings): Promise<void> {
  const { settings } = job;
  const mainSearch = searchOf(job, saved, settings.maxTotalTokens);
  // The maximum comes first, because only its trials show whether the server uses a GPU at all.
  const maxStep = await findMax(mainSearch);
  if (maxStep !== undefined) {
    const marginBytes = usedNoGpu(saved.trials) ? 0 : settings.marginBytes;
    findings.answer = await findAnswer(mainSearch, marginBytes, speedConfirmation(settings));
  }
  for (const poolTokens of settings.contextSweep) {
    if (poolTokens === settings.maxTotalTokens) continue;
    findings.sweep.set(poolTokens, await findMax(searchOf(job, saved, poolTokens)));
  }
  if (!findings.answer) throw stopForNothingFits(job, saved.trials);
}

/** Asks for evenly spaced steps whose speed has been measured with this run's seed and repeats. */
function speedConfirmation({ speedPoints, seed, repeat }: TunerSettings): Confirmation<Trial> {
  if (speedPoints === 0) return {};
  return {
    otherSteps: (lowest, recommended) =>
      Array.from(
        { length: speedPoints },
        (_, index) => lowest + Math.round((index * (recommended - lowest)) / (speedPoints - 1)),
      ),
    isReusable: ({ speed }) => speed?.[0].settings.seed === seed && speed[0].repeats.length === repeat,
  };
}
