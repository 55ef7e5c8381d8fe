import { randomBytes } from "node:crypto";
import { lstat, mkdir, readdir, rmdir, unlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "@llmkit/core";
import type { PathTarget } from "../client/target.js";
import { withDeadline } from "../deadline.js";

/** Enough to hide a network file system's round trips. */
const REMOVALS_AT_ONCE = 64;

/**
 * The one file or folder that the benchmark is using. A file or device that existed before is used, and never
 * removed.
 */
export class Scratch {
  #createdPath?: string;

  constructor(
    private readonly target: PathTarget,
    private readonly timeoutMs: number,
    /** Is told which path exists, so that the parent can remove it if this process dies. */
    private readonly onChange: (path?: string) => void,
  ) {}

  /** Removes the last scratch file or folder, and gives the path of an empty one. */
  async renew(kind: "file" | "folder"): Promise<string> {
    const { target } = this;
    if (target.kind === "file" || target.kind === "device") return target.path;
    await this.remove();
    const name = `llmkit-bench-${randomBytes(6).toString("hex")}${kind === "file" ? ".bin" : ""}`;
    const path = target.kind === "new" ? target.path : join(target.path, name);
    const creating = kind === "file" ? writeFile(path, "", { flag: "wx" }) : mkdir(path);
    await withDeadline(`create ${path}`, this.timeoutMs, creating);
    this.#createdPath = path;
    this.onChange(path);
    return path;
  }

  async remove(): Promise<void> {
    if (this.#createdPath === undefined) return;
    await removeScratch(this.#createdPath, this.timeoutMs);
    this.#createdPath = undefined;
    this.onChange();
  }
}

/** A folder may hold millions of files, so each call has the deadline, and not the whole. Links are not followed. */
export async function removeScratch(path: string, timeoutMs: number): Promise<void> {
  const inTime = <Value>(call: Promise<Value>): Promise<Value | undefined> => {
    const unlessGone = call.catch((error) =>
      codeOf(error) === "ENOENT" ? undefined : Promise.reject(error),
    );
    return withDeadline(`remove the scratch file ${path}`, timeoutMs, unlessGone);
  };
  const removeFolder = async (folder: string): Promise<void> => {
    const entries = (await inTime(readdir(folder, { withFileTypes: true }))) ?? [];
    for (let start = 0; start < entries.length; start += REMOVALS_AT_ONCE) {
      const removing = entries.slice(start, start + REMOVALS_AT_ONCE).map((entry) => {
        const child = join(folder, entry.name);
        return entry.isDirectory() ? removeFolder(child) : inTime(unlink(child));
      });
      await Promise.all(removing);
    }
    await inTime(rmdir(folder));
  };
  const stats = await inTime(lstat(path));
  if (stats?.isDirectory()) await removeFolder(path);
  else await inTime(unlink(path));
}
