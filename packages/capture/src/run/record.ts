// Runs a plan's experiments into the new recording, saving after each.
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { messageOf } from "@llmkit/core";
import { loadResult, type ResultDocument, type Warning } from "@llmkit/results";
import { emptyResult } from "../compare/report.js";
import type { CaptureOptions } from "../options.js";
import { clearFresh, type Folders, openIfAny } from "../recording/folders.js";
import { type ExperimentEntry, type Manifest, writeJson, writeManifest } from "../recording/manifest.js";
import { allFilesOf, ENVIRONMENT, resultFile } from "../recording/names.js";
import type { Plan } from "../suite/plan.js";
import { downloadModel } from "./download.js";
import { resumedEntry } from "./entries.js";
import { type RunContext, runExperiment } from "./experiment.js";
import type { Machine } from "./machine.js";

export interface Recorded {
  result: ResultDocument;
  warnings: Warning[];
}

/** Updates `manifest` as it goes. An abort ends it early, with the rest still pending. */
export async function record(
  plan: Plan,
  manifest: Manifest,
  machine: Machine,
  folders: Folders,
  options: CaptureOptions,
): Promise<Recorded> {
  const folder = folders.fresh;
  const warnings: Warning[] = [];
  const run: RunContext = { plan, options, folder, quietEnv: {}, result: await emptyResult() };
  const models = [
    ...new Set([...plan.experiments.flatMap(({ launch }) => launch?.model ?? []), ...modelsToFetch(plan)]),
  ];
  const environment: Record<string, unknown> = {
    ...machine.environment,
    profile: plan.profile,
    models,
  };
  const save = async (): Promise<void> => {
    environment.hf_hub_offline = (run.quietEnv.HF_HUB_OFFLINE ?? process.env.HF_HUB_OFFLINE) === "1";
    await writeManifest(folder, manifest);
    const masked = plan.experiments.reduce((data, { masker }) => masker.maskStrings(data), environment);
    await writeJson(join(folder, ENVIRONMENT), masked);
  };

  const pending = structuredClone(manifest.experiments);
  const earlier = await prepareFolder(manifest, folders, options, warnings);
  for (const [key, value] of Object.entries(earlier)) environment[key] ??= value;
  const kept = [...plan.experiments.keys()].filter(
    (index) => manifest.experiments[index].status === "passed",
  );

  const runAt = async (index: number): Promise<void> => {
    const entry = manifest.experiments[index];
    const [experiment, resumed] = [entry.name, entry.status === "passed"];
    if (!resumed) {
      options.signal?.throwIfAborted();
      options.onProgress?.({ phase: "starting", experiment, index, total: plan.experiments.length });
      const { engine, version, simulated } = (await runExperiment(run, plan.experiments[index], entry)) ?? {};
      if (engine) Object.assign(environment, { engine, [engine]: version ?? environment[engine] });
      if (simulated) manifest.source = "simulated";
      await save();
    }
    options.onProgress?.({
      phase: "ended",
      experiment,
      resumed,
      durationS: entry.durationS ?? 0,
      error: entry.error,
    });
  };

  await save();
  try {
    if (machine.python) await prefetch(run, machine.python, warnings);
    for (const index of plan.experiments.keys()) await runAt(index);
    // An engine behind a wrapper or in a container shows its version only once it runs.
    if (hasEngineChanged(manifest.experiments.slice(0, plan.experiments.length), kept)) {
      warnings.push({
        code: "not-resumed",
        message: "the engine's version has changed, so everything ran again",
      });
      for (const index of kept) manifest.experiments[index] = pending[index];
      await save();
      for (const index of kept) await runAt(index);
    }
  } catch (error) {
    if (!options.signal?.aborted) throw error;
  }
  return { result: await gather(run, manifest), warnings };
}

function hasEngineChanged(entries: ExperimentEntry[], kept: number[]): boolean {
  const [old, now] = [true, false].map((isKept) =>
    entries.flatMap(({ engine }, index) => (kept.includes(index) === isKept && engine) || []),
  );
  return now.length > 0 && old.some((engine) => !now.includes(engine));
}

/** Takes over what can be resumed, and returns the environment that it was recorded in. */
async function prepareFolder(
  manifest: Manifest,
  folders: Folders,
  { resume }: CaptureOptions,
  warnings: Warning[],
): Promise<Record<string, unknown>> {
  const recording = await openIfAny(folders.fresh);
  const earlier = recording?.manifest;
  // A run that passed whole has nothing to resume, or a script that always resumes would never look again.
  const isOpen =
    earlier?.suite === manifest.suite &&
    (earlier.experiments.some(({ status }) => status !== "passed") ||
      // Its last experiments were resumed by name, so the others are still to be judged.
      (earlier.partial && !manifest.partial && earlier.experiments.length === manifest.experiments.length));
  if (!resume || !isOpen) {
    const aside = await clearFresh(folders, earlier);
    if (aside)
      warnings.push({
        code: "set-aside",
        message: `an unfinished run was not resumed; it is now in ${aside}. To resume it, rename it to ${basename(folders.fresh)}`,
      });
    else if (resume)
      warnings.push({
        code: "nothing-to-resume",
        message: "there was no failed or unfinished run to resume, so everything ran",
      });
    return {};
  }
  manifest.experiments = manifest.experiments.map((entry) => resumedEntry(entry, earlier) ?? entry);
  for (const old of earlier.experiments) {
    const entry = manifest.experiments.find(({ name }) => name === old.name);
    // What this run leaves out waits for a later one.
    if (!entry && manifest.partial) manifest.experiments.push(old);
    else if (entry?.status !== "passed") {
      if (entry && old.status === "passed")
        warnings.push({
          code: "not-resumed",
          message: `${old.name} ran again, since its settings, model or engine changed`,
        });
      for (const name of allFilesOf(old.name, old.files))
        await rm(join(folders.fresh, name), { force: true });
    }
  }
  return recording?.environment ?? {};
}

function modelsToFetch({ suite, experiments }: Plan): string[] {
  const used = experiments.flatMap(({ launch }) => [
    launch?.model,
    ...(launch?.args ?? []).map((arg) => arg.replace(/^--[\w-]+=/, "")),
  ]);
  return [...new Set(suite.prefetch)].filter((model) => used.includes(model));
}

/** A download inside a start would count against its time limit, and its failure could pass for an expected one. */
async function prefetch(run: RunContext, python: string, warnings: Warning[]): Promise<void> {
  const { plan, options } = run;
  const { launch = {}, masker } = plan.experiments[0];
  const models = modelsToFetch(plan).filter((model) => !existsSync(resolve(plan.file.folder, model)));
  let isAllHere =
    models.length > 0 && plan.experiments.every((each) => models.includes(each.launch?.model ?? ""));
  for (const model of models) {
    options.onProgress?.({ phase: "fetching", model });
    await downloadModel(python, model, launch, options.signal).catch((error) => {
      options.signal?.throwIfAborted();
      isAllHere = false;
      warnings.push({
        code: "prefetch-failed",
        message: masker.mask(`${model} was left for the server to fetch: ${messageOf(error)}`),
      });
    });
  }
  if (isAllHere) run.quietEnv = { HF_HUB_OFFLINE: "1", TRANSFORMERS_OFFLINE: "1" };
}

/** From the saved documents, so that resumed experiments are in it too. */
async function gather({ plan, folder, result }: RunContext, manifest: Manifest): Promise<ResultDocument> {
  for (const { name } of manifest.experiments.slice(0, plan.experiments.length)) {
    const path = join(folder, resultFile(name));
    if (!existsSync(path)) continue;
    const { cases, warnings, environment } = await loadResult(path);
    result.cases.push(...cases);
    result.warnings.push(...warnings);
    if (environment.server) result.environment.server ??= environment.server;
  }
  return result;
}
