import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { compareRecordings, sideOf } from "../compare/recordings.js";
import { CaptureError, invalidOption, unknownName } from "../error.js";
import type { SuiteOptions } from "../options.js";
import { identifySuite } from "../suite/load.js";
import { type Folders, foldersOf, promote, withFolders } from "./folders.js";
import { MANIFEST } from "./names.js";
import { openRecording } from "./open.js";

export interface Accepted {
  /** The folder that changed. */
  baseline: string;
  experiments: string[];
  /** The engine and version that it was recorded with, and when it ended. */
  engine: string;
  recordedAt: Date;
}

/** Makes the new recording the baseline. Without a suite or a profile, `workDir` must hold just one. */
export async function acceptRecording(options: SuiteOptions = {}): Promise<Accepted> {
  const folders = await findFolders(options);
  return withFolders(folders, async () => {
    const fresh = await openRecording(folders.fresh);
    const { manifest } = fresh;
    if (!manifest) throw new CaptureError("bad-recording", `${folders.fresh} has no ${MANIFEST}`);
    const all = manifest.experiments.map(({ name }) => name);
    const names = options.only?.length ? [...new Set(options.only)] : all;
    const unknown = names.find((name) => !all.includes(name));
    if (unknown !== undefined) throw invalidOption("only", unknownName("experiment", unknown, all));

    const { failures, limits } = await compareRecordings(undefined, fresh, names);
    const [unfit] = [...failures, ...limits];
    if (unfit) {
      const message = `${unfit.experiment} cannot become the baseline (${unfit.message}); resume the run, or accept only the others`;
      throw new CaptureError("bad-recording", message, { option: "only" });
    }
    const { mtime: recordedAt } = await stat(join(folders.fresh, MANIFEST));
    await promote(folders, manifest, names);
    return {
      baseline: folders.baseline,
      experiments: names,
      engine: sideOf(fresh, names).engine,
      recordedAt,
    };
  });
}

async function findFolders(options: SuiteOptions): Promise<Folders> {
  const workDir = resolve(options.workDir ?? ".");
  let ids = (await readdir(workDir).catch(() => []))
    .filter((name) => /^new-(?!.*\.unfinished$)/.test(name) && existsSync(join(workDir, name, MANIFEST)))
    .map((name) => name.slice("new-".length));
  if (options.suite !== undefined) {
    const { name, profile = name } = await identifySuite(options);
    ids = ids.filter((id) => id === profile);
  } else if (options.profile !== undefined) ids = ids.filter((id) => id === options.profile);

  if (ids.length === 1) return foldersOf(workDir, ids[0]);
  if (ids.length > 1)
    throw invalidOption(
      "suite",
      `${workDir} has several new recordings (${ids.join(", ")}); name a suite or a profile`,
    );
  throw new CaptureError("bad-recording", `${workDir} has no new recording to accept; run a check first`, {
    option: "workDir",
  });
}
