// Runs a plan's experiments into the new recording, and saves the manifest after each.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { sum } from "@llmkit/core";
import { loadResult, type ResultDocument, type Warning } from "@llmkit/results";
import { emptyResult } from "../compare/report.js";
import type { CaptureSettings } from "../options.js";
import type { RecordingFolders } from "../recording/folders.js";
import { type ExperimentEntry, type Manifest, writeJson, writeManifest } from "../recording/manifest.js";
import { ENVIRONMENT, resultFile } from "../recording/names.js";
import type { RunPlan } from "../suite/types.js";
import type { RunContext } from "./context.js";
import { modelsToFetch, prefetch } from "./download.js";
import { runExperiment } from "./experiment.js";
import type { MachineCheck } from "./machine.js";
import { prepareFolder } from "./resume.js";

export interface RecordingOutcome {
  result: ResultDocument;
  warnings: Warning[];
}

interface RecordingState {
  run: RunContext;
  manifest: Manifest;
  /** It tells how long each experiment takes. */
  baseline?: Manifest;
  /** The content of environment.json. */
  environment: Record<string, unknown>;
}

/** The entries of the plan's experiments, in its order. After them a resumed manifest has those that were left out. */
export function plannedEntries(plan: RunPlan, manifest: Manifest): ExperimentEntry[] {
  return manifest.experiments.slice(0, plan.experiments.length);
}

/** Updates `manifest` as it goes. An abort ends it early, with the rest still pending. */
export async function record(
  plan: RunPlan,
  manifest: Manifest,
  machine: MachineCheck,
  folders: RecordingFolders,
  settings: CaptureSettings,
  baseline?: Manifest,
): Promise<RecordingOutcome> {
  const result = await emptyResult();
  const run: RunContext = { plan, settings, folder: folders.current, unrecordedEnv: {}, result };
  const pendingEntries = structuredClone(manifest.experiments);
  const { environment: earlierEnvironment, warnings } = await prepareFolder(manifest, folders, settings);
  const state: RecordingState = {
    run,
    manifest,
    baseline,
    environment: environmentOf(plan, machine, earlierEnvironment),
  };
  const indexes = [...plan.experiments.keys()];
  const resumedIndexes = indexes.filter((index) => manifest.experiments[index].status === "passed");

  await save(state);
  try {
    if (machine.python) await prefetch(run, machine.python, warnings);
    for (const index of indexes) await recordExperiment(state, index);
    // An engine behind a wrapper or in a container shows its version only once it runs.
    if (hasEngineChanged(plannedEntries(plan, manifest), resumedIndexes)) {
      const message = "the engine's version has changed, so everything ran again";
      warnings.push({ code: "not-resumed", severity: "note", message });
      for (const index of resumedIndexes) manifest.experiments[index] = pendingEntries[index];
      await save(state);
      for (const index of resumedIndexes) await recordExperiment(state, index);
    }
  } catch (error) {
    if (!settings.signal?.aborted) throw error;
  }
  await gatherResults(run, manifest);
  return { result, warnings };
}

function environmentOf(
  plan: RunPlan,
  machine: MachineCheck,
  earlier: Record<string, unknown>,
): Record<string, unknown> {
  const servedModels = plan.experiments.flatMap(({ launch }) => launch?.model ?? []);
  const models = [...new Set([...servedModels, ...modelsToFetch(plan)])];
  const environment: Record<string, unknown> = { ...machine.environment, profile: plan.profile, models };
  for (const [key, value] of Object.entries(earlier)) environment[key] ??= value;
  return environment;
}

/** An experiment that has passed already is only reported. */
async function recordExperiment(state: RecordingState, index: number): Promise<void> {
  const { run, manifest, environment } = state;
  const { plan, settings } = run;
  const entry = manifest.experiments[index];
  const experiment = entry.name;
  const resumed = entry.status === "passed";
  if (!resumed) {
    settings.signal?.throwIfAborted();
    settings.onProgress?.({
      phase: "starting",
      experiment,
      index,
      total: plan.experiments.length,
      leftMs: expectedMs(state),
    });
    const server = await runExperiment(run, plan.experiments[index], entry);
    if (server?.engine) {
      environment.engine = server.engine;
      environment[server.engine] = server.version ?? environment[server.engine];
    }
    if (server?.simulated) manifest.source = "simulated";
    await save(state);
  }
  const { durationS = 0, error } = entry;
  settings.onProgress?.({ phase: "ended", experiment, resumed, durationS, error });
}

/** Each pending experiment is taken to last as long as in the baseline, or else as the mean of those that have run. */
function expectedMs({ run, manifest, baseline }: RecordingState): number | undefined {
  const entries = plannedEntries(run.plan, manifest);
  const timesS = entries.flatMap(({ durationS }) => durationS ?? []);
  const meanS = sum(timesS) / timesS.length;
  const expectedS = entries
    .filter(({ status }) => status === "pending")
    .map(({ name }) => baseline?.experiments.find((entry) => entry.name === name)?.durationS ?? meanS);
  return 1000 * sum(expectedS) || undefined;
}

async function save({ run, manifest, environment }: RecordingState): Promise<void> {
  environment.hf_hub_offline = (run.unrecordedEnv.HF_HUB_OFFLINE ?? process.env.HF_HUB_OFFLINE) === "1";
  let masked = environment;
  for (const { masker } of run.plan.experiments) masked = masker.maskStrings(masked);
  await writeManifest(run.folder, manifest);
  await writeJson(join(run.folder, ENVIRONMENT), masked);
}

/** Whether a resumed experiment was recorded with a version that none of those that ran now has. */
function hasEngineChanged(entries: ExperimentEntry[], resumedIndexes: number[]): boolean {
  const versionsOf = (some: ExperimentEntry[]): string[] => some.flatMap(({ engine }) => engine || []);
  const before = versionsOf(entries.filter((_, index) => resumedIndexes.includes(index)));
  const now = versionsOf(entries.filter((_, index) => !resumedIndexes.includes(index)));
  return now.length > 0 && before.some((version) => !now.includes(version));
}

/** Fills the run's document from the experiments' saved ones, so that it has the resumed experiments too. */
async function gatherResults({ plan, folder, result }: RunContext, manifest: Manifest): Promise<void> {
  for (const { name } of plannedEntries(plan, manifest)) {
    const path = join(folder, resultFile(name));
    if (!existsSync(path)) continue;
    const { cases, warnings, environment } = await loadResult(path);
    result.cases.push(...cases);
    result.warnings.push(...warnings);
    if (environment.server) result.environment.server ??= environment.server;
  }
}
