// The saved trials of one set-up. Each set-up has a folder of its own, so that no other's are ever lost or mixed in.
import { existsSync } from "node:fs";
import { mkdir, readdir, rename } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { MIB, messageOf, readTextFile, tryLock, writeFileAtomic } from "@llmkit/core";
import { z } from "zod";
import { TunerError } from "../error.js";
import type { Trial } from "../trial/trial.js";

const FILE_NAME = "trials.json";
const MAX_FILE_BYTES = 256 * MIB;

/** How one kind of tuning saves its trials. */
export interface TrialFormat {
  /** The file's `format`, such as `llmkit-tuner/1`. */
  name: string;
  /** Checks one saved trial. */
  schema: z.ZodType;
}

export interface SavedTrials<Saved = Trial> {
  folder: string;
  trials: Saved[];
  add(trial: Saved): Promise<void>;
  /** Lets another run use the folder. */
  close(): void;
}

/** Locks the folder and reads its trials. `header` is written beside them, for people who open the file. */
export async function openSavedTrials<Saved = Trial>(
  folder: string,
  format: TrialFormat,
  header: object,
  fresh = false,
): Promise<SavedTrials<Saved>> {
  await writeIn(folder, () => mkdir(dirname(folder), { recursive: true }));
  const unlock = await tryLock(dirname(folder), basename(folder)).catch((cause) => {
    throw new TunerError("unwritable", messageOf(cause), { option: "workDir", cause });
  });
  if (!unlock) throw new TunerError("busy", `another run is using ${folder}`, { option: "workDir" });
  try {
    if (fresh && existsSync(folder)) {
      await writeIn(folder, () => rename(folder, `${folder}.before-${Date.now()}`));
    }
    const path = join(folder, FILE_NAME);
    const trials = await readSavedTrials<Saved>(folder, format);
    const save = (): Promise<void> =>
      writeIn(folder, async () => {
        await mkdir(folder, { recursive: true });
        await writeFileAtomic(
          path,
          `${JSON.stringify({ format: format.name, ...header, trials }, null, 2)}\n`,
        );
      });
    await save();
    return {
      folder,
      trials,
      add(trial) {
        trials.push(trial);
        return save();
      },
      close: unlock,
    };
  } catch (error) {
    unlock();
    throw error;
  }
}

/** The folders of trials in a work folder, of every set-up. */
export async function findTrialFolders(workDir: string): Promise<string[]> {
  const names = await readdir(workDir).catch(() => []);
  return names.map((name) => join(workDir, name)).filter((folder) => existsSync(join(folder, FILE_NAME)));
}

/** Reads a folder's trials without locking it. A folder that does not exist has none. */
export async function readSavedTrials<Saved>(folder: string, format: TrialFormat): Promise<Saved[]> {
  const path = join(folder, FILE_NAME);
  if (!existsSync(path)) return [];
  const badState = (problem: string, cause?: unknown): TunerError =>
    new TunerError("bad-state", `${path} ${problem}; restore it, or start afresh`, {
      option: "fresh",
      cause,
    });
  const content = await readTextFile(path, MAX_FILE_BYTES)
    .then(JSON.parse)
    .catch((cause) => {
      throw badState("is not readable JSON", cause);
    });
  if (typeof content?.format === "string" && content.format !== format.name) {
    throw badState(`has the format ${content.format}, which needs a newer llmkit`);
  }
  const { error } = z.object({ trials: z.array(format.schema) }).safeParse(content);
  if (error) throw badState(`has no valid ${error.issues[0].path.join(".") || "content"}`);
  return content.trials;
}

/** Runs `write`, and blames `workDir` if it fails. */
async function writeIn(folder: string, write: () => Promise<unknown>): Promise<void> {
  try {
    await write();
  } catch (cause) {
    throw new TunerError("unwritable", `cannot write ${folder}: ${messageOf(cause)}`, {
      option: "workDir",
      cause,
    });
  }
}
