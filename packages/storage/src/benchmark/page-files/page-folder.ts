import { hash } from "node:crypto";
import type { PageFileScheme } from "@llmkit/engines";
import type { PageVersion } from "../../content/contents.js";
import { keyOf } from "../write-sequence.js";

/** The names of `--layout files` without a preset. */
export const plainFileScheme: PageFileScheme = {
  pathOf: (key) => `${key}.bin`,
  temporaryPathOf: (key) => `${key}.tmp`,
  checksExistence: true,
};

/**
 * Names the files of a folder that has one for each page. Every version of a page is a new key with a file of its
 * own, and storing it evicts the version before. A full folder therefore keeps its size, as a full cache does.
 */
export class PageFolder {
  constructor(
    readonly path: string,
    readonly scheme: PageFileScheme,
  ) {}

  pathOf(version: PageVersion): string {
    return `${this.path}/${this.scheme.pathOf(hashOf(version))}`;
  }

  pathsToStore(version: PageVersion): { path: string; temporaryPath?: string; evictedPath?: string } {
    const { page, generation } = version;
    const key = hashOf(version);
    const temporary = this.scheme.temporaryPathOf?.(key);
    return {
      path: `${this.path}/${this.scheme.pathOf(key)}`,
      temporaryPath: temporary && `${this.path}/${temporary}`,
      evictedPath: generation > 1 ? this.pathOf({ page, generation: generation - 1 }) : undefined,
    };
  }
}

function hashOf(version: PageVersion): string {
  return hash("sha256", keyOf(version));
}
