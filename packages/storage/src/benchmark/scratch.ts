import { randomBytes } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { PathTarget } from "../client/target.js";
import { withDeadline } from "../deadline.js";

/**
 * The one file or store that the benchmark is using. A file or device that existed before is used, and never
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

export function removeScratch(path: string, timeoutMs: number): Promise<void> {
  return withDeadline(
    `remove the scratch file ${path}`,
    timeoutMs,
    rm(path, { recursive: true, force: true }),
  );
}
