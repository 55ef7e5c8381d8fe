// Looks for a model's file in three places, in this order: a local folder, the Hugging Face cache and the hub.
import type { Stats } from "node:fs";
import { stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { isCommit, ModelCache } from "./cache.js";
import { currentCommit, download } from "./download.js";
import { endpoint, offlineVariable } from "./environment.js";
import { AbsentFileError, HubError } from "./error.js";
import type { HubFile } from "./refusal.js";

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
  return resolveOnHub({ model, revision, file }, signal);
}

async function resolveOnHub(hubFile: HubFile, signal?: AbortSignal): Promise<string> {
  const { model, revision } = hubFile;
  const cache = new ModelCache(model);
  if (isCommit(revision)) return resolveAt(revision, hubFile, cache, signal);
  const cachedCommit = await cache.commitOf(revision);
  // Where the hub cannot say whether a branch has moved, the cache answers, as in Hugging Face's own client.
  const commit = cachedCommit && !offlineVariable() ? await currentCommit(hubFile, signal) : undefined;
  if (!cachedCommit || !commit || !isCommit(commit) || commit === cachedCommit) {
    return resolveAt(cachedCommit, hubFile, cache, signal);
  }
  const path = await resolveAt(commit, hubFile, cache, signal);
  // A server that starts offline follows the ref, and would no longer find its weights if the ref moved.
  if (!(await cache.hasOtherFiles(cachedCommit))) await cache.saveCommit(revision, commit);
  return path;
}

/** `knownCommit` is the commit that the revision stands for, where the cache or the hub has said. */
async function resolveAt(
  knownCommit: string | undefined,
  { model, revision, file }: HubFile,
  cache: ModelCache,
  signal?: AbortSignal,
): Promise<string> {
  const cachedPath = cache.pathOf(knownCommit ?? revision, file);
  if ((await statOf(cachedPath))?.isFile()) return cachedPath;
  if (knownCommit && (await cache.isAbsent(knownCommit, file))) {
    throw new AbsentFileError(`${model} has no ${file} at revision ${knownCommit}`, { isConfirmed: true });
  }
  const offline = offlineVariable();
  // A mirror's answer may change, so it is kept apart from the hub's own, and is used only offline.
  const mirrorSnapshot = (): string => `${knownCommit ?? revision}@${endpoint()}`;
  if (offline) {
    if (await cache.isAbsent(mirrorSnapshot(), file)) {
      throw new AbsentFileError(`${model} had no ${file} when it was cached`, { isConfirmed: false });
    }
    throw new HubError("not-found", `${file} of ${model} is not in the cache, and ${offline} is set`);
  }

  try {
    return await download(
      { model, revision: knownCommit ?? revision, file },
      signal,
      async (chunks, commit) => {
        // Some mirrors name no commit. Their files stay under the revision's own name.
        const newCommit = !knownCommit && commit && isCommit(commit) ? commit : undefined;
        const path = newCommit ? cache.pathOf(newCommit, file) : cachedPath;
        await cache.save(path, chunks);
        if (newCommit) await cache.saveCommit(revision, newCommit);
        return path;
      },
    );
  } catch (error) {
    // An absence is noted only for a model that the cache already holds.
    if (error instanceof AbsentFileError && (knownCommit || (await statOf(dirname(cachedPath))))) {
      const snapshot = knownCommit && error.isConfirmed ? knownCommit : mirrorSnapshot();
      // If the cache is read-only, the hub is merely asked again next time.
      await cache.saveAbsence(snapshot, file).catch(() => undefined);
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

/** Refuses a name that could lead out of the model's folder. */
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
