// Makes a new recording, or some of its experiments, the baseline. The next baseline is put together in a folder of
// its own and then renamed into place, so a run that is cut off leaves the old baseline whole.
import { constants, existsSync } from "node:fs";
import { cp, mkdir, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { CaptureError } from "../error.js";
import { type RecordingFolders, swapFoldersOf, writingTo } from "./folders.js";
import { type Manifest, writeManifest } from "./manifest.js";
import { allFilesOf, ENVIRONMENT, MANIFEST } from "./names.js";
import { openRecordingIfAny, type Recording, sourceOf } from "./open.js";

const COPY_OPTIONS = {
  recursive: true,
  verbatimSymlinks: true,
  preserveTimestamps: true,
  // A file system that can clone a file copies even a large log at once.
  mode: constants.COPYFILE_FICLONE,
};

/** Throws if `next` cannot be compared with this baseline or, where it `replacesAll` of it, take its place. */
export function checkCompatible(
  baseline: Recording,
  next: Pick<Manifest, "suite" | "source">,
  replacesAll: boolean,
): void {
  const refusal = (content: string, advice: string, option: string): CaptureError =>
    new CaptureError("bad-recording", `${baseline.folder} holds ${content}; ${advice}`, { option });
  if (baseline.manifest && baseline.manifest.suite !== next.suite) {
    const content = `a recording of the suite ${baseline.manifest.suite}, not ${next.suite}`;
    throw refusal(content, "use another folder", "workDir");
  }
  const source = sourceOf(baseline);
  if (source === next.source) return;
  const content = `a ${source} recording, and this run is ${next.source}`;
  if (source === "measured") throw refusal(content, "use another folder", "workDir");
  if (!replacesAll) throw refusal(content, "record the whole suite in its place", "overwrite");
}

/** Takes the experiments in `names` from the new recording. The rest of the baseline stays, with the user's own files. */
export async function promote(
  folders: RecordingFolders,
  manifest: Manifest,
  names: readonly string[],
  { keepEnvironment = false }: { keepEnvironment?: boolean } = {},
): Promise<void> {
  const promoted = manifest.experiments.filter(({ name }) => names.includes(name));
  const takesAll = promoted.length === manifest.experiments.length;
  const isWholeSuite = takesAll && !manifest.partial;
  const old = await openRecordingIfAny(folders.baseline);
  if (old) checkCompatible(old, manifest, isWholeSuite);

  const oldExperiments = old?.manifest?.experiments ?? [];
  const keptExperiments = isWholeSuite ? [] : oldExperiments.filter(({ name }) => !names.includes(name));
  const nextManifest: Manifest = {
    ...manifest,
    partial: !isWholeSuite && (old?.manifest?.partial ?? true),
    experiments: [...keptExperiments, ...promoted],
  };
  const newFiles = promoted.flatMap(({ name, files }) => allFilesOf(name, files));
  if (!keepEnvironment || !existsSync(join(folders.baseline, ENVIRONMENT))) newFiles.push(ENVIRONMENT);
  const replacedFiles = [...(old?.files.values() ?? [])]
    .filter(({ experiment, listed }) => names.includes(experiment) || (isWholeSuite && listed))
    .flatMap((file) => allFilesOf(file.experiment, [file]));
  const notKept = new Set([MANIFEST, ...newFiles, ...replacedFiles]);

  const { baseline, next, previous } = await swapFoldersOf(folders);
  await writingTo(baseline, async () => {
    await rm(next, { recursive: true, force: true });
    await mkdir(next);
    const oldFiles = existsSync(baseline) ? await readdir(baseline) : [];
    const keptFiles = oldFiles.filter((name) => !notKept.has(name));
    const writtenFiles = newFiles.filter((name) => existsSync(join(folders.current, name)));
    await copyFiles(keptFiles, baseline, next);
    await copyFiles(writtenFiles, folders.current, next);
    await writeManifest(next, nextManifest);

    if (existsSync(baseline)) {
      await rm(previous, { recursive: true, force: true });
      await rename(baseline, previous);
    }
    await rename(next, baseline);
    if (takesAll) await rm(folders.current, { recursive: true });
  });
}

async function copyFiles(names: string[], from: string, to: string): Promise<void> {
  for (const name of names) await cp(join(from, name), join(to, name), COPY_OPTIONS);
}
