// Prepares the new recording's folder: empties it, or keeps the experiments of an unfinished run that still hold.
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Warning } from "@llmkit/results";
import type { CaptureSettings } from "../options.js";
import { clearCurrent, type RecordingFolders } from "../recording/folders.js";
import type { ExperimentEntry, Manifest } from "../recording/manifest.js";
import { allFilesOf } from "../recording/names.js";
import { openRecordingIfAny } from "../recording/open.js";

export interface PreparedFolder {
  /** The environment that the kept experiments were recorded in. */
  environment: Record<string, unknown>;
  warnings: Warning[];
}

/** Puts the entries of the experiments that it keeps into `manifest`. */
export async function prepareFolder(
  manifest: Manifest,
  folders: RecordingFolders,
  { resume }: CaptureSettings,
): Promise<PreparedFolder> {
  const recording = await openRecordingIfAny(folders.current);
  const earlier = recording?.manifest;
  if (resume && earlier && isResumable(earlier, manifest)) {
    return {
      environment: recording.environment,
      warnings: await takeOver(earlier, manifest, folders.current),
    };
  }
  const setAside = await clearCurrent(folders, earlier);
  const warnings: Warning[] = [];
  if (setAside) {
    const message = `an unfinished run was not resumed; it is now in ${setAside}. To resume it, rename it to ${basename(folders.current)}`;
    warnings.push({ code: "set-aside", severity: "note", message });
  } else if (resume) {
    const message = "there was no failed or unfinished run to resume, so everything ran";
    warnings.push({ code: "nothing-to-resume", severity: "note", message });
  }
  return { environment: {}, warnings };
}

/** A run that passed whole has nothing to resume. Otherwise a script that always resumes would never look again. */
function isResumable(earlier: Manifest, manifest: Manifest): boolean {
  if (earlier.suite !== manifest.suite) return false;
  if (earlier.experiments.some(({ status }) => status !== "passed")) return true;
  // The earlier run's last experiments were resumed by name, so the others are still to be judged.
  return earlier.partial && !manifest.partial && earlier.experiments.length === manifest.experiments.length;
}

async function takeOver(earlier: Manifest, manifest: Manifest, folder: string): Promise<Warning[]> {
  const warnings: Warning[] = [];
  manifest.experiments = manifest.experiments.map((entry) => resumedEntry(entry, earlier) ?? entry);
  for (const old of earlier.experiments) {
    const entry = manifest.experiments.find(({ name }) => name === old.name);
    if (entry?.status === "passed") continue;
    if (!entry && manifest.partial) {
      // An experiment that this run leaves out waits, behind the planned ones, for a later run.
      manifest.experiments.push(old);
      continue;
    }
    if (entry && old.status === "passed") {
      const message = `${old.name} ran again, since its settings, model or engine changed`;
      warnings.push({ code: "not-resumed", severity: "note", message });
    }
    for (const name of allFilesOf(old.name, old.files)) await rm(join(folder, name), { force: true });
  }
  return warnings;
}

/** The earlier run's entry under today's rules, if it passed and nothing has changed since. */
function resumedEntry(pending: ExperimentEntry, earlier: Manifest): ExperimentEntry | undefined {
  const old = earlier.experiments.find(({ name }) => name === pending.name);
  if (old?.status !== "passed" || old.fingerprint !== pending.fingerprint) return undefined;
  return { ...old, files: pending.files.map((file, index) => ({ ...file, cut: old.files[index]?.cut })) };
}
