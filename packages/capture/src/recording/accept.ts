import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { checkOptions } from "@llmkit/core";
import { compareRecordings, sideOf } from "../compare/recordings.js";
import { CaptureError, unknownName } from "../error.js";
import { suiteOptions } from "../option-table.js";
import type { SuiteOptions, SuiteSettings } from "../options.js";
import { identifySuite } from "../suite/load.js";
import {
  CURRENT_PREFIX,
  foldersOf,
  type RecordingFolders,
  UNFINISHED_SUFFIX,
  withFolders,
} from "./folders.js";
import { MANIFEST } from "./names.js";
import { openRecording } from "./open.js";
import { promote } from "./promote.js";

export interface AcceptedRecording {
  /** The folder that changed. */
  baseline: string;
  experiments: string[];
  /** The engine and version that it was recorded with. */
  engine: string;
  /** When the recording ended. */
  recordedAt: Date;
}

/** Makes the new recording the baseline. Without a suite or a profile, `workDir` must hold just one. */
export async function acceptRecording(options: SuiteOptions = {}): Promise<AcceptedRecording> {
  const settings = checkOptions(suiteOptions, options, CaptureError);
  const folders = await findFolders(settings);
  return withFolders(folders, async () => {
    const current = await openRecording(folders.current);
    const { manifest } = current;
    if (!manifest) throw new CaptureError("bad-recording", `${folders.current} has no ${MANIFEST}`);
    const recorded = manifest.experiments.map(({ name }) => name);
    const experiments = settings.only?.length ? [...new Set(settings.only)] : recorded;
    const unknown = experiments.find((name) => !recorded.includes(name));
    if (unknown !== undefined) {
      throw CaptureError.blameOption("only", unknownName("experiment", unknown, recorded));
    }

    const { failures, limits } = await compareRecordings(undefined, current, experiments);
    const problem = failures.at(0) ?? limits.at(0);
    if (problem) {
      const message = `${problem.experiment} cannot become the baseline (${problem.message}); resume the run, or accept only the others`;
      throw new CaptureError("bad-recording", message, { option: "only" });
    }
    const { mtime: recordedAt } = await stat(join(folders.current, MANIFEST));
    await promote(folders, manifest, experiments);
    const { engine } = sideOf(current, experiments);
    return { baseline: folders.baseline, experiments, engine, recordedAt };
  });
}

async function findFolders(settings: SuiteSettings): Promise<RecordingFolders> {
  const workDir = resolve(settings.workDir);
  const wanted = await wantedRecording(settings);
  const found = (await listNewRecordings(workDir)).filter((name) => wanted === undefined || name === wanted);
  if (found.length === 0) {
    const message = `${workDir} has no new recording to accept; run a check first`;
    throw new CaptureError("bad-recording", message, { option: "workDir" });
  }
  if (found.length > 1) {
    const message = `${workDir} has several new recordings (${found.join(", ")}); name a suite or a profile`;
    throw CaptureError.blameOption("suite", message);
  }
  return foldersOf(workDir, { name: found[0] });
}

/** The name of the recording that the options ask for, if they ask for one. */
async function wantedRecording(settings: SuiteSettings): Promise<string | undefined> {
  if (settings.suite === undefined) return settings.profile;
  const { name, profile } = await identifySuite(settings);
  return profile ?? name;
}

async function listNewRecordings(workDir: string): Promise<string[]> {
  const folders = await readdir(workDir).catch(() => []);
  return folders
    .filter((folder) => folder.startsWith(CURRENT_PREFIX) && !folder.endsWith(UNFINISHED_SUFFIX))
    .filter((folder) => existsSync(join(workDir, folder, MANIFEST)))
    .map((folder) => folder.slice(CURRENT_PREFIX.length));
}
