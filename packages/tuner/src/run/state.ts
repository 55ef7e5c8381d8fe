// The trials of one set-up, in a folder of their own, so that no other set-up's are ever lost or mixed in.
import { existsSync } from "node:fs";
import { mkdir, readdir, rename } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { messageOf, readTextFile, tryLock, writeFileAtomic } from "@llmkit/core";
import { z } from "zod";
import { TunerError } from "../error.js";
import { outcomes, type Trial } from "../trial/types.js";
import { MIB } from "../units.js";

const FORMAT = "llmkit-tuner/1";
const FILE = "trials.json";

const count = z.int().min(0);
const anything = z.looseObject({});
const schema = z.object({
  trials: z.array(
    z.looseObject({
      ...{ number: count, step: count, value: count, poolTokens: count, outcome: z.enum(outcomes) },
      ...{
        lines: z.array(z.string()),
        figures: z.record(z.string(), z.number()),
        doubts: z.array(z.string()),
      },
      ...{ simulated: z.boolean(), startedAt: z.iso.datetime(), durationS: z.number(), log: z.string() },
      speed: z
        .array(
          z.looseObject({
            params: anything,
            settings: anything,
            metrics: anything,
            repeats: z.array(anything),
          }),
        )
        .min(1)
        .optional(),
    }),
  ),
});

export interface State {
  folder: string;
  trials: Trial[];
  add(trial: Trial): Promise<void>;
  close(): void;
}

/** `about` is for people who open the file. */
export async function openState(folder: string, about: object, fresh = false): Promise<State> {
  await writing(folder, () => mkdir(dirname(folder), { recursive: true }));
  const close = await tryLock(dirname(folder), basename(folder)).catch((cause) => {
    throw new TunerError("unwritable", messageOf(cause), { option: "workDir", cause });
  });
  if (!close) throw new TunerError("busy", `another run is using ${folder}`, { option: "workDir" });
  try {
    if (fresh && existsSync(folder))
      await writing(folder, () => rename(folder, `${folder}.before-${Date.now()}`));
    const path = join(folder, FILE);
    const trials = existsSync(path) ? await readTrials(path) : [];
    const save = (): Promise<void> =>
      writing(folder, async () => {
        await mkdir(folder, { recursive: true });
        await writeFileAtomic(path, `${JSON.stringify({ format: FORMAT, ...about, trials }, null, 2)}\n`);
      });
    await save();
    return {
      ...{ folder, trials, close },
      add(trial) {
        trials.push(trial);
        return save();
      },
    };
  } catch (error) {
    close();
    throw error;
  }
}

/** The folders of trials in a work folder, of every set-up. */
export async function findTrialFolders(workDir: string): Promise<string[]> {
  const names = await readdir(workDir).catch(() => []);
  return names.map((name) => join(workDir, name)).filter((folder) => existsSync(join(folder, FILE)));
}

async function readTrials(path: string): Promise<Trial[]> {
  const refuse = (problem: string, cause?: unknown): TunerError =>
    new TunerError("bad-state", `${path} ${problem}; restore it, or start afresh`, {
      option: "fresh",
      cause,
    });
  const content = await readTextFile(path, 256 * MIB)
    .then(JSON.parse)
    .catch((cause) => {
      throw refuse("is not readable JSON", cause);
    });
  if (typeof content?.format === "string" && content.format !== FORMAT)
    throw refuse(`has the format ${content.format}, which needs a newer llmkit`);
  const { error } = schema.safeParse(content);
  if (error) throw refuse(`has no valid ${error.issues[0].path.join(".") || "content"}`);
  return content.trials;
}

async function writing(folder: string, work: () => Promise<unknown>): Promise<void> {
  await work().catch((cause) => {
    throw new TunerError("unwritable", `cannot write ${folder}: ${messageOf(cause)}`, {
      option: "workDir",
      cause,
    });
  });
}
