// The folders of a suite's recordings. A run writes only to the new recording, and only promote.ts changes the baseline.
import { constants, existsSync } from "node:fs";
import { access, mkdir, readdir, realpath, rename, rm } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { messageOf, tryLock } from "@llmkit/core";
import { CaptureError } from "../error.js";
import type { Manifest } from "./manifest.js";
import { MANIFEST } from "./names.js";

export const CURRENT_PREFIX = "new-";
export const UNFINISHED_SUFFIX = ".unfinished";
/** llmkit's temporary files start with this. A run that was killed may leave one. */
const TEMPORARY_PREFIX = ".llmkit-";

export interface RecordingFolders {
  baseline: string;
  /** The run in progress, and afterwards the evidence of a check or a failure. */
  current: string;
}

/** The folders through which a baseline is replaced. They lie beside the real one, if the baseline is a link. */
export interface SwapFolders {
  baseline: string;
  next: string;
  previous: string;
}

/** A recording is named after its profile, or else after its suite. */
export function foldersOf(
  workDir: string,
  { name, profile }: { name: string; profile?: string },
): RecordingFolders {
  const id = profile ?? name;
  return { baseline: resolve(workDir, `out-${id}`), current: resolve(workDir, `${CURRENT_PREFIX}${id}`) };
}

export async function swapFoldersOf(folders: RecordingFolders): Promise<SwapFolders> {
  const baseline = await realpath(folders.baseline).catch(() => folders.baseline);
  return { baseline, next: `${baseline}.next`, previous: `${baseline}.previous` };
}

/** Every folder that a run may write, including the earlier baseline and a run that was set aside. */
export async function allFoldersOf(folders: RecordingFolders): Promise<string[]> {
  const { next, previous } = await swapFoldersOf(folders);
  return [folders.baseline, next, previous, folders.current, folders.current + UNFINISHED_SUFFIX];
}

/** Runs `work` as the only user of these folders, after finishing a swap of the baseline that was cut off. */
export async function withFolders<Result>(
  folders: RecordingFolders,
  work: () => Promise<Result>,
): Promise<Result> {
  const workDir = dirname(folders.current);
  await writingTo(workDir, async () => {
    await mkdir(workDir, { recursive: true });
    await access(workDir, constants.W_OK);
  });
  const release = await tryLock(workDir, basename(folders.current)).catch((cause) => {
    throw new CaptureError("unwritable", messageOf(cause), { option: "workDir", cause });
  });
  if (!release) {
    throw new CaptureError("busy", `another run is using ${folders.current}`, { option: "workDir" });
  }
  try {
    const { baseline, next, previous } = await swapFoldersOf(folders);
    const wasSwapCutOff = !existsSync(baseline) && existsSync(next) && existsSync(previous);
    if (wasSwapCutOff) await rename(next, baseline);
    return await work();
  } finally {
    release();
  }
}

/**
 * Empties the place of the new recording. An earlier one that passed only in part may have taken hours, so it is set
 * aside, and this gives its new path.
 */
export function clearCurrent(
  { current }: RecordingFolders,
  earlier: Manifest | undefined,
): Promise<string | undefined> {
  return writingTo(current, async () => {
    const names = !earlier && existsSync(current) ? await readdir(current) : [];
    if (names.some((name) => !name.startsWith(TEMPORARY_PREFIX))) {
      throw new Error(`it has files but no ${MANIFEST}, so it is not ours to replace`);
    }
    const statuses = new Set(earlier?.experiments.map(({ status }) => status));
    const passedInPart = statuses.has("passed") && statuses.size > 1;
    const setAside = passedInPart ? current + UNFINISHED_SUFFIX : undefined;
    await rm(setAside ?? current, { recursive: true, force: true });
    if (setAside) await rename(current, setAside);
    await mkdir(current);
    return setAside;
  });
}

/** Runs `work`, and reports its failure as a folder that cannot be written. */
export async function writingTo<Result>(folder: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    const message = `cannot write ${folder}: ${messageOf(cause)}`;
    throw new CaptureError("unwritable", message, { option: "workDir", cause });
  }
}
