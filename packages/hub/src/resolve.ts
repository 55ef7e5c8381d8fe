import type { Stats } from "node:fs";
import { stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { isCommit, ModelCache } from "./cache.js";
import { download } from "./download.js";
import { endpoint, offlineVariable } from "./environment.js";
import { AbsentFileError, HubError } from "./error.js";

export interface ResolveOptions {
  /** A branch, tag or commit on the hub. Default `main`. */
  revision?: string;
  signal?: AbortSignal;
}

const MODEL_NAME = /^(\w[\w.-]*\/)?\w[\w.-]*$/;

/**
 * The absolute path of one of a model's files, such as `config.json`. `model` is a folder, or else a name on
 * the hub, whose file comes from the Hugging Face cache and is downloaded into it when missing.
 */
export async function resolveModelFile(
  model: string,
  file: string,
  options?: ResolveOptions,
): Promise<string> {
  const { revision = "main", signal } = options ?? {};
  signal?.throwIfAborted();
  checkRelative("file", file);
  checkRelative("revision", revision);

  const local = await statOf(model);
  if (local?.isDirectory()) {
    const path = resolve(model, file);
    if ((await statOf(path))?.isFile()) return path;
    throw new AbsentFileError(`the folder ${model} has no ${file}`, { isConfirmed: true });
  }
  if (local || !MODEL_NAME.test(model)) {
    throw new HubError(
      "not-found",
      `${JSON.stringify(model)} is neither a folder nor a name like owner/model`,
    );
  }

  const cache = new ModelCache(model);
  // Staying on the cached commit keeps a model's files together, and the cache whole for other programs.
  const known = isCommit(revision) ? revision : await cache.commitOf(revision);
  const cached = cache.pathOf(known ?? revision, file);
  if ((await statOf(cached))?.isFile()) return cached;
  if (known && (await cache.isAbsent(known, file))) {
    throw new AbsentFileError(`${model} has no ${file} at revision ${known}`, { isConfirmed: true });
  }
  const offline = offlineVariable();
  // A mirror's answer may change, so it is kept apart from the hub's own, and is used only offline.
  const atMirror = (): string => `${known ?? revision}@${endpoint()}`;
  if (offline) {
    if (await cache.isAbsent(atMirror(), file)) {
      throw new AbsentFileError(`${model} had no ${file} when it was cached`, { isConfirmed: false });
    }
    throw new HubError("not-found", `${file} of ${model} is not in the cache, and ${offline} is set`);
  }

  try {
    return await download({ model, revision: known ?? revision, file }, signal, async (chunks, commit) => {
      // Some mirrors name no commit. Their files stay under the revision's own name.
      const learned = !known && commit && isCommit(commit) ? commit : undefined;
      const path = learned ? cache.pathOf(learned, file) : cached;
      await cache.save(path, chunks);
      if (learned) await cache.saveCommit(revision, learned);
      return path;
    });
  } catch (error) {
    if (error instanceof AbsentFileError && (known || (await statOf(dirname(cached))))) {
      // A cache that is read-only costs only the same question next time.
      await cache.saveAbsence(known && error.isConfirmed ? known : atMirror(), file).catch(() => undefined);
    }
    throw error;
  }
}

/**
 * Like `resolveModelFile`, for a file that a model may lack. It gives undefined only where the file is known
 * to be absent, and throws where that cannot be learned, such as offline.
 */
export async function findModelFile(
  model: string,
  file: string,
  options?: ResolveOptions,
): Promise<string | undefined> {
  try {
    return await resolveModelFile(model, file, options);
  } catch (error) {
    if (error instanceof AbsentFileError) return undefined;
    throw error;
  }
}

function checkRelative(name: string, path: string): void {
  if (path.split("/").every((part) => !/^\.{0,2}$|[\\:\0]/.test(part))) return;
  throw new HubError(
    "invalid-argument",
    `${name} must be a plain relative name, got ${JSON.stringify(path)}`,
  );
}

function statOf(path: string): Promise<Stats | undefined> {
  return stat(path).catch(() => undefined);
}
