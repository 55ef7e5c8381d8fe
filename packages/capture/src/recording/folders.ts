// A run writes only to the new recording. The baseline changes in `promote` alone, by a rename.
import { constants, existsSync } from "node:fs";
import { access, cp, mkdir, readdir, realpath, rename, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { messageOf, tryLock } from "@llmkit/core";
import { CaptureError } from "../error.js";
import { type Manifest, writeManifest } from "./manifest.js";
import { allFilesOf, ENVIRONMENT, MANIFEST } from "./names.js";
import { openRecording, type Recording } from "./open.js";

export interface Folders {
  baseline: string;
  /** The run in progress, and afterwards the evidence of a check or a failure. */
  fresh: string;
}

export function foldersOf(workDir: string | undefined, id: string): Folders {
  return { baseline: resolve(workDir ?? ".", `out-${id}`), fresh: resolve(workDir ?? ".", `new-${id}`) };
}

/** With the earlier baseline, and the run that was set aside. */
export async function allFoldersOf(folders: Folders): Promise<string[]> {
  const { ready, previous } = await swapPaths(folders);
  return [folders.baseline, ready, previous, folders.fresh, unfinishedPath(folders.fresh)];
}

function unfinishedPath(fresh: string): string {
  return `${fresh}.unfinished`;
}

/** Runs `work` as the only user of these folders, after finishing a swap that was cut off. */
export async function withFolders<Result>(folders: Folders, work: () => Promise<Result>): Promise<Result> {
  const workDir = dirname(folders.fresh);
  await writing(workDir, async () => {
    await mkdir(workDir, { recursive: true });
    await access(workDir, constants.W_OK);
  });
  const release = await tryLock(workDir, basename(folders.fresh)).catch((cause) => {
    throw new CaptureError("unwritable", messageOf(cause), { option: "workDir", cause });
  });
  if (!release)
    throw new CaptureError("busy", `another run is using ${folders.fresh}`, { option: "workDir" });
  try {
    const { baseline, ready, previous } = await swapPaths(folders);
    if (!existsSync(baseline) && existsSync(ready) && existsSync(previous)) await rename(ready, baseline);
    return await work();
  } finally {
    release();
  }
}

/** Undefined if there is none yet. */
export async function openIfAny(folder: string): Promise<Recording | undefined> {
  const recording = existsSync(folder) ? await openRecording(folder) : undefined;
  return recording && (recording.manifest || recording.files.size > 0) ? recording : undefined;
}

/** Throws if `next` cannot be compared with this baseline or, if it `replacesAll` of it, take its place. */
export function checkCompatible(
  baseline: Recording,
  next: Pick<Manifest, "suite" | "source">,
  replacesAll: boolean,
): void {
  const { suite = "sglang", source = "measured" } = baseline.manifest ?? {};
  const refuse = (holds: string, fix = "use another folder", option = "workDir"): never => {
    throw new CaptureError("bad-recording", `${baseline.folder} holds ${holds}; ${fix}`, { option });
  };
  if (baseline.manifest && suite !== next.suite)
    refuse(`a recording of the suite ${suite}, not ${next.suite}`);
  if (source === next.source || (source === "simulated" && replacesAll)) return;
  const holds = `a ${source} recording, and this run is ${next.source}`;
  if (source === "simulated") refuse(holds, "record the whole suite in its place", "overwrite");
  refuse(holds);
}

/** Empties the place of the new recording. One that was cut off or failed in part is set aside, since it may have taken hours. */
export async function clearFresh(
  { fresh }: Folders,
  earlier: Manifest | undefined,
): Promise<string | undefined> {
  return writing(fresh, async () => {
    if (
      !earlier &&
      existsSync(fresh) &&
      (await readdir(fresh)).some((name) => !name.startsWith(".llmkit-"))
    ) {
      throw new Error(`it has files but no ${MANIFEST}, so it is not ours to replace`);
    }
    const statuses = earlier?.experiments.map(({ status }) => status) ?? [];
    const aside =
      statuses.includes("passed") && new Set(statuses).size > 1 ? unfinishedPath(fresh) : undefined;
    await rm(aside ?? fresh, { recursive: true, force: true });
    if (aside) await rename(fresh, aside);
    await mkdir(fresh);
    return aside;
  });
}

/** Makes these experiments of the new recording the baseline's. The rest of the baseline stays. */
export async function promote(
  folders: Folders,
  fresh: Manifest,
  names: readonly string[],
  { keepEnvironment = false }: { keepEnvironment?: boolean } = {},
): Promise<void> {
  const taken = fresh.experiments.filter(({ name }) => names.includes(name));
  const isWhole = !fresh.partial && taken.length === fresh.experiments.length;
  const old = await openIfAny(folders.baseline);
  if (old) checkCompatible(old, fresh, isWhole);
  const kept = isWhole ? [] : (old?.manifest?.experiments.filter(({ name }) => !names.includes(name)) ?? []);
  const replaced = [...(old?.files.values() ?? [])].filter(
    ({ experiment, listed }) => names.includes(experiment) || (isWhole && listed),
  );
  const dropped = new Set(replaced.flatMap((file) => allFilesOf(file.experiment, [file])));
  const added = taken.flatMap(({ name, files }) => allFilesOf(name, files));
  if (!keepEnvironment || !existsSync(join(folders.baseline, ENVIRONMENT))) added.push(ENVIRONMENT);

  const { baseline, ready, previous } = await swapPaths(folders);
  await writing(baseline, async () => {
    await rm(ready, { recursive: true, force: true });
    await mkdir(ready);
    const copy = {
      recursive: true,
      verbatimSymlinks: true,
      preserveTimestamps: true,
      mode: constants.COPYFILE_FICLONE,
    };
    for (const name of existsSync(baseline) ? await readdir(baseline) : []) {
      if (!dropped.has(name) && ![MANIFEST, ...added].includes(name))
        await cp(join(baseline, name), join(ready, name), copy);
    }
    for (const name of added.filter((each) => existsSync(join(folders.fresh, each)))) {
      await cp(join(folders.fresh, name), join(ready, name), copy);
    }
    await writeManifest(ready, {
      ...fresh,
      partial: !isWhole && (old?.manifest?.partial ?? true),
      experiments: [...kept, ...taken],
    });
    if (existsSync(baseline)) {
      await rm(previous, { recursive: true, force: true });
      await rename(baseline, previous);
    }
    await rename(ready, baseline);
    if (taken.length === fresh.experiments.length) await rm(folders.fresh, { recursive: true });
  });
}

async function swapPaths(folders: Folders): Promise<{ baseline: string; ready: string; previous: string }> {
  const baseline = await realpath(folders.baseline).catch(() => folders.baseline);
  return { baseline, ready: `${baseline}.next`, previous: `${baseline}.previous` };
}

async function writing<Result>(folder: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    throw new CaptureError("unwritable", `cannot write ${folder}: ${messageOf(cause)}`, {
      option: "workDir",
      cause,
    });
  }
}
