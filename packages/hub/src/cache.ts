// Reads and writes the cache that Hugging Face's clients share. A model's folder, `models--OWNER--NAME`, holds:
//   refs/REVISION          the commit that a branch or tag had
//   snapshots/COMMIT/FILE  the files
//   .no_exist/COMMIT/FILE  an empty file for each file that the commit is known to lack
//   trees/COMMIT.json      the list of the commit's files, which some clients save
import { randomBytes } from "node:crypto";
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { isObject, messageOf, writeFileAtomic } from "@llmkit/core";
import { cacheFolder } from "./environment.js";
import { HubError } from "./error.js";

export function isCommit(text: string): boolean {
  return /^[0-9a-f]{40}$/.test(text);
}

/** One model's folder. A `snapshot` is a commit, or a revision's own name where a mirror named no commit. */
export class ModelCache {
  readonly #folder: string;

  constructor(model: string) {
    this.#folder = join(cacheFolder(), `models--${model.replace("/", "--")}`);
  }

  /** The commit that a branch or tag had when it was cached. */
  async commitOf(revision: string): Promise<string | undefined> {
    const text = (await readFile(join(this.#folder, "refs", revision), "utf8").catch(() => "")).trim();
    return isCommit(text) ? text : undefined;
  }

  pathOf(snapshot: string, file: string): string {
    return join(this.#folder, "snapshots", encodeURIComponent(snapshot), file);
  }

  /** Whether a client has noted that the snapshot lacks the file, or has saved a list of its files without it. */
  async isAbsent(snapshot: string, file: string): Promise<boolean> {
    if (existsSync(this.#absencePath(snapshot, file))) return true;
    const listingPath = join(this.#folder, "trees", `${encodeURIComponent(snapshot)}.json`);
    const listing: unknown = await readFile(listingPath, "utf8")
      .then(JSON.parse)
      .catch(() => undefined);
    return isObject(listing) && isObject(listing.files) && !Object.hasOwn(listing.files, file);
  }

  /** Whether the snapshot has more than the JSON files that this package fetches, such as a server's weights. */
  async hasOtherFiles(snapshot: string): Promise<boolean> {
    const files = await readdir(this.pathOf(snapshot, "")).catch(() => []);
    return files.some((file) => !file.endsWith(".json"));
  }

  saveAbsence(snapshot: string, file: string): Promise<void> {
    const path = this.#absencePath(snapshot, file);
    return this.#write(path, () => writeFileAtomic(path, ""));
  }

  saveCommit(revision: string, commit: string): Promise<void> {
    const path = join(this.#folder, "refs", revision);
    return this.#write(path, () => writeFileAtomic(path, commit));
  }

  /** The file appears whole or not at all, also when several processes fetch it at once. */
  save(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
    return this.#write(path, async () => {
      const scratch = join(this.#folder, `.${randomBytes(6).toString("hex")}.incomplete`);
      const file = createWriteStream(scratch, { flags: "wx" });
      const closed = new Promise<void>((resolve) => file.once("close", resolve));
      try {
        await pipeline(chunks, file);
        await rename(scratch, path);
      } finally {
        await closed;
        await rm(scratch, { force: true });
      }
    });
  }

  #absencePath(snapshot: string, file: string): string {
    return join(this.#folder, ".no_exist", encodeURIComponent(snapshot), file);
  }

  /** Makes the folder of `path` and runs `write`. A failure of the file system becomes `unwritable`. */
  async #write(path: string, write: () => Promise<void>): Promise<void> {
    try {
      await mkdir(dirname(path), { recursive: true });
      await write();
    } catch (cause) {
      if (cause instanceof HubError) throw cause;
      const message = `cannot write to the Hugging Face cache (${messageOf(cause)}); HF_HUB_CACHE names another`;
      throw new HubError("unwritable", message, { cause });
    }
  }
}
