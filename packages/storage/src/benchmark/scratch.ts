import { randomBytes } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Target } from "../client/target.js";
import { attempt } from "../deadline.js";

/** The one file or store that is in use. What the user named and already had is used, and never removed. */
export class Scratch {
  #made?: string;

  constructor(
    private readonly target: Target,
    private readonly timeoutMs: number,
    /** Told what exists, so that another process can remove it if this one dies. */
    private readonly onChange: (path?: string) => void,
  ) {}

  /** Removes the last one, and gives an empty file or folder. */
  async renew(kind: "file" | "folder"): Promise<string> {
    const { target } = this;
    if (target.kind === "file" || target.kind === "device") return target.path;
    await this.remove();
    const name = `llmkit-bench-${randomBytes(6).toString("hex")}${kind === "file" ? ".bin" : ""}`;
    const path = target.kind === "new" ? target.path : join(target.path, name);
    await attempt<unknown>(
      `create ${path}`,
      this.timeoutMs,
      kind === "file" ? writeFile(path, "", { flag: "wx" }) : mkdir(path),
    );
    this.#made = path;
    this.onChange(path);
    return path;
  }

  async remove(): Promise<void> {
    if (this.#made === undefined) return;
    await removeScratch(this.#made, this.timeoutMs);
    this.#made = undefined;
    this.onChange();
  }
}

export function removeScratch(path: string, timeoutMs: number): Promise<void> {
  return attempt(`remove the scratch file ${path}`, timeoutMs, rm(path, { recursive: true, force: true }));
}
