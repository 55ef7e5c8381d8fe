// The project's one lock is flock(2). The kernel frees it when its holder dies, so it is never stale, and it
// belongs to the file, so it also excludes another container that shares the folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, fchmodSync, fstatSync, openSync, statSync, unlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { CoreError, codeOf, messageOf } from "./error.js";

/** Where util-linux and BusyBox put flock(1). A job's PATH may hold only its own tools. */
const SYSTEM_FOLDERS = ["/usr/bin", "/bin"];
const FLOCK_CONFLICT_EXIT_CODE = 1;
const READ_WRITE_FOR_ALL = 0o666;

/**
 * Locks an open file until its last descriptor is closed. Gives false if another holds the lock, and throws if
 * the file cannot be locked. `path` names the file in that error.
 */
export async function tryLockFile(fd: number, path: string): Promise<boolean> {
  // Node has no flock(2), so flock(1) locks the descriptor that it inherits as number 3.
  const child = spawn("flock", ["-n", "3"], {
    cwd: "/",
    env: { PATH: [process.env.PATH ?? [], SYSTEM_FOLDERS].flat().join(delimiter) },
    stdio: ["ignore", "ignore", "pipe", fd],
  });
  const [[exitCode, signal], stderr] = await Promise.all([
    once(child, "close"),
    child.stderr ? text(child.stderr) : "",
  ]).catch((cause) => {
    const isMissing = codeOf(cause) === "ENOENT";
    throw lockFailed(path, isMissing ? "the flock program is missing; install it" : messageOf(cause), cause);
  });
  if (exitCode === 0) return true;
  // BusyBox exits with this code after any failure, but is silent only after a conflict.
  if (exitCode === FLOCK_CONFLICT_EXIT_CODE && stderr === "") return false;
  throw lockFailed(path, stderr.trim() || `flock ended with ${signal ?? `code ${exitCode}`}`);
}

/**
 * Claims an existing folder, or the part of it called `name`. Gives the function that releases it, or undefined if
 * another holds it, and throws if it cannot be locked. The lock is a hidden file in the folder, which the release
 * removes. One that a killed process left behind is taken over.
 */
export async function tryLock(folder: string, name = "run"): Promise<(() => void) | undefined> {
  const path = join(folder, `.llmkit-${name}.lock`);
  while (true) {
    const fd = openLockFile(path);
    let isHeld = false;
    try {
      if (!(await tryLockFile(fd, path))) return undefined;
      // The last holder may have removed the file since we opened it, and a lock on that file excludes nobody.
      isHeld = isFileAt(path, fd);
      if (isHeld) return releaseOf(path, fd);
    } finally {
      if (!isHeld) closeSync(fd);
    }
  }
}

function openLockFile(path: string): number {
  let fd: number;
  try {
    // NFS gives an exclusive lock only on a file that is open for writing.
    fd = openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW);
  } catch (cause) {
    throw lockFailed(path, messageOf(cause), cause);
  }
  try {
    // Another user must be able to take over the file if we are killed.
    fchmodSync(fd, READ_WRITE_FOR_ALL);
  } catch {
    // The file is another user's, or the file system has no modes. The lock works either way.
  }
  return fd;
}

function isFileAt(path: string, fd: number): boolean {
  const named = statSync(path, { bigint: true, throwIfNoEntry: false });
  return named?.ino === fstatSync(fd, { bigint: true }).ino;
}

function releaseOf(path: string, fd: number): () => void {
  let isReleased = false;
  return () => {
    if (isReleased) return;
    isReleased = true;
    try {
      if (isFileAt(path, fd)) unlinkSync(path);
    } catch {
      // A file that stays is unlocked, and the next run takes it over.
    }
    closeSync(fd);
  };
}

function lockFailed(path: string, reason: string, cause?: unknown): CoreError {
  return new CoreError("lock-failed", `cannot lock ${path}: ${reason}`, { cause });
}
