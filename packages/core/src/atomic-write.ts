// Writes a file whole or not at all: the content goes to a scratch file beside the target, which a rename then
// puts in its place. Pipes and devices are written directly.
import { randomBytes } from "node:crypto";
import { access, constants, open, readlink, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { CoreError, codeOf, messageOf } from "./error.js";

const PERMISSION_BITS = 0o7777;

/** Replaces a file whole or not at all. Links are followed and the file's permissions kept. */
export function writeFileAtomic(path: string, content: string | Uint8Array): Promise<void> {
  return withWriteError(path, async () => {
    const target = await findTarget(path);
    if (target.isStream) return writeFile(path, content, { flag: "a" });
    await withScratchFile(target.path, async (scratch) => {
      const file = await open(scratch, "wx");
      try {
        if (target.mode !== undefined) await file.chmod(target.mode);
        await file.writeFile(content);
        await file.sync();
      } finally {
        await file.close();
      }
      await rename(scratch, target.path);
    });
  });
}

/**
 * Throws now what `writeFileAtomic` would throw later, and leaves an existing file as it is.
 * A stream (a pipe or a device) keeps each write, so it should be written only once.
 */
export function checkWritable(path: string): Promise<{ isStream: boolean }> {
  return withWriteError(path, async () => {
    const target = await findTarget(path);
    if (!target.isStream) {
      await withScratchFile(target.path, (scratch) => writeFile(scratch, "", { flag: "wx" }));
    }
    return { isStream: target.isStream };
  });
}

/** A file that is written piece by piece beside its target, and takes the target's place only when asked to. */
export interface Draft {
  stream: Writable;
  /** Replaces the target with what was written so far. Later pieces go to the target. */
  publish(): Promise<void>;
  /** Throws if a piece was not written. A draft that was not published is removed. */
  close(): Promise<void>;
}

/** A pipe or a device has nothing to lose, so it gets each piece at once. So does a file that is appended to. */
export function openDraft(path: string, mode: "replace" | "append"): Promise<Draft> {
  return withWriteError(path, async () => {
    const target = await findTarget(path);
    let scratch = target.isStream || mode === "append" ? undefined : scratchPathBeside(target.path);
    const file = await (scratch ? open(scratch, "wx") : open(path, "a"));
    if (scratch && target.mode !== undefined) await file.chmod(target.mode);
    const stream = file.createWriteStream();
    // `close` reports the error.
    stream.on("error", () => undefined);

    const publish = async (): Promise<void> => {
      if (!scratch) return;
      // An empty write ends after all before it, so a full disk shows before the old file is gone.
      await new Promise<void>((written, failed) => {
        stream.write("", (error) => (error ? failed(stream.errored ?? error) : written()));
      });
      await rename(scratch, target.path);
      scratch = undefined;
    };
    const close = async (): Promise<void> => {
      try {
        await finished(stream.end());
      } finally {
        if (scratch) await rm(scratch, { force: true });
      }
    };
    return { stream, publish: () => withWriteError(path, publish), close: () => withWriteError(path, close) };
  });
}

async function findTarget(path: string): Promise<{ path: string; isStream: boolean; mode?: number }> {
  // These lead to whatever the shell opened, which may be a log that must not be replaced.
  if (/^\/(dev\/(stdout|stderr|fd\/\d+)|proc\/self\/fd\/\d+)$/.test(path)) return { path, isStream: true };
  const existing = await stat(path).catch((error) =>
    codeOf(error) === "ENOENT" ? undefined : Promise.reject(error),
  );
  if (existing?.isDirectory() || /[/\\]$/.test(path)) throw new Error("it names a folder, not a file");
  if (!existing) {
    const link = await readlink(path).catch(() => undefined);
    return link === undefined ? { path, isStream: false } : findTarget(resolve(dirname(path), link));
  }
  await access(path, constants.W_OK);
  if (!existing.isFile()) return { path, isStream: true };
  return { path: await realpath(path), isStream: false, mode: existing.mode & PERMISSION_BITS };
}

function scratchPathBeside(target: string): string {
  return join(dirname(target), `.llmkit-${randomBytes(6).toString("hex")}.tmp`);
}

async function withScratchFile(target: string, use: (scratch: string) => Promise<void>): Promise<void> {
  const scratch = scratchPathBeside(target);
  try {
    await use(scratch);
  } finally {
    await rm(scratch, { force: true }).catch(() => undefined);
  }
}

const WRITE_FAILURES: Record<string, string> = {
  ENOENT: "its folder does not exist",
  ENOTDIR: "part of the path is not a folder",
  EACCES: "permission denied",
  EPERM: "permission denied",
  EROFS: "the file system is read-only",
  ENOSPC: "the disk is full",
  ENAMETOOLONG: "the name is too long",
};

async function withWriteError<T>(path: string, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (cause) {
    throw writeError(path, cause);
  }
}

export function writeError(path: string, cause: unknown): CoreError {
  return new CoreError("unwritable", `cannot write ${path}: ${describeWriteFailure(cause)}`, { cause });
}

/** Why the system refused a write, such as "the disk is full". */
export function describeWriteFailure(cause: unknown): string {
  return WRITE_FAILURES[codeOf(cause) ?? ""] ?? messageOf(cause);
}
