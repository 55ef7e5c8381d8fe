// Opens the backend that a run's layout calls for, on a scratch file or folder that exists.
import { join } from "node:path";
import type { FileClient } from "../client/client.js";
import { openFileClient } from "../client/open.js";
import type { PathTarget } from "../client/target.js";
import type { PageClientOptions } from "../client/types.js";
import { fileBackend, type PageBackend } from "./backend.js";
import { type CaseSpec, depthOf } from "./case-spec.js";
import { openFolderBackend } from "./page-files/folder-backend.js";
import { PageFolder, plainFileScheme } from "./page-files/page-folder.js";
import { tierOf } from "./presets.js";
import { poolsOf, type StorageSettings, usesFolder } from "./settings.js";
import { stripedBackend } from "./striped-backend.js";
import type { WriteSequence } from "./write-sequence.js";

export interface BackendRequest {
  path: string;
  spec: CaseSpec;
  writes: WriteSequence;
  /** Reserves the blocks of large files. */
  preallocate?: boolean;
}

export async function openBackend(
  request: BackendRequest,
  settings: StorageSettings,
  target: PathTarget,
): Promise<PageBackend> {
  const { path, spec, writes, preallocate } = request;
  if (settings.layout === "files") {
    return openFolderBackend({
      folder: new PageFolder(path, tierOf(settings)?.files ?? plainFileScheme),
      writes,
      target,
      settings,
      pageBytes: spec.pageBytes,
      depth: depthOf(spec),
      mixesDirections: spec.workload === "mixed" || spec.workload === "trace",
    });
  }
  const options = { ...clientOptionsFor(path, spec, settings), overwrite: true, preallocate };
  if (!usesFolder(settings)) return fileBackend(await openFileClient(options), writes);

  const sizeBytes = Math.ceil(spec.pages / settings.files) * spec.pageBytes;
  const clients: FileClient[] = [];
  try {
    for (let file = 0; file < settings.files; file++) {
      clients.push(await openFileClient({ ...options, path: join(path, `pages-${file}.bin`), sizeBytes }));
    }
  } catch (error) {
    await Promise.allSettled(clients.map((client) => client.close()));
    throw error;
  }
  return stripedBackend(clients, writes);
}

/** The run's settings, with this case's values in place of the lists. */
export function clientOptionsFor(path: string, spec: CaseSpec, settings: StorageSettings): PageClientOptions {
  const { workload, pages, pageBytes, entries, numjobs } = spec;
  return {
    ...settings,
    path,
    sizeBytes: pages * pageBytes,
    pageBytes,
    entries,
    numjobs: numjobs * poolsOf(workload),
  };
}
