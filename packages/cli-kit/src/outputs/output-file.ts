// Opens every file that a flag asks a tool to write. It refuses a path that is also an input before any work,
// replaces a file only when there is something to keep, and reports a failed write with its flag.
import { stat } from "node:fs/promises";
import { checkWritable, messageOf, writeFileAtomic } from "@llmkit/core";
import type { CommandContext } from "../command/run.js";
import { UsageError } from "../exit.js";
import { findConflict } from "./conflicts.js";

export interface OutputRequest {
  /** The flag that names the file, such as `output`. */
  flag: string;
  /** The flag's value, which is undefined if the user did not give it. */
  path: string | undefined;
  /** Files and folders that the command reads or keeps its state in, and that no argument names. */
  inputs?: readonly string[];
}

export interface CheckedOutput {
  path: string;
  /** A pipe or a device keeps each write, so it must be written only once. */
  isStream: boolean;
}

export interface OutputFile extends CheckedOutput {
  /**
   * Writes the file whole or not at all. `text` must be made from masked data. Text that is not worth keeping,
   * such as the document of a run that measured nothing, is written only where it replaces nothing.
   */
  save(text: string, isWorthKeeping: boolean): Promise<void>;
}

/** Gives undefined if the flag was not given. The file is not touched before `save`. */
export async function openOutput(
  context: CommandContext,
  request: OutputRequest,
): Promise<OutputFile | undefined> {
  const checked = await checkOutput(context, request);
  if (!checked) return undefined;
  const { terminal } = context;
  return {
    ...checked,
    async save(text, isWorthKeeping) {
      if (!isWorthKeeping && (await holdsData(checked))) {
        terminal.note(`${checked.path} is unchanged, since this run has nothing to put in its place`);
        return;
      }
      await writeFileAtomic(checked.path, terminal.masker.maskValues(text)).catch((cause) => {
        throw withFlag(cause, request.flag);
      });
    },
  };
}

export async function checkOutput(
  { flags }: CommandContext,
  { flag, path, inputs = [] }: OutputRequest,
): Promise<CheckedOutput | undefined> {
  if (path === undefined) return undefined;
  const { isStream } = await checkWritable(path).catch((cause) => {
    throw new UsageError(`${messageOf(cause)} (--${flag})`, { cause });
  });
  // Several outputs can share a pipe or a terminal, but a disk must not be both measured and written over.
  const isDisk = (await stat(path).catch(() => undefined))?.isBlockDevice();
  const conflict = isStream && !isDisk ? undefined : await findConflict(path, flag, flags, inputs);
  if (conflict) throw new UsageError(`--${flag} must not be ${path}: it is ${conflict}; choose another file`);
  return { path, isStream };
}

export async function holdsData({ path, isStream }: CheckedOutput): Promise<boolean> {
  const existing = isStream ? undefined : await stat(path).catch(() => undefined);
  return existing !== undefined && existing.size > 0;
}

export function withFlag(cause: unknown, flag: string): Error {
  return new Error(`${messageOf(cause)} (--${flag})`, { cause });
}
