// Starts the workers for a folder of page files, falling back from direct I/O and from the addon.
import { constants, open, rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, messageOf } from "@llmkit/core";
import { checkDirectOptional, type PathTarget, whyNotDirect } from "../../client/target.js";
import type { IoInfo, IoWarning } from "../../client/types.js";
import { withDeadline } from "../../deadline.js";
import { threadPoolSize } from "../../engines/node.js";
import type { StorageSettings } from "../settings.js";
import type { FileWorkers } from "./file-job.js";
import { startNativeWorkers } from "./native-workers.js";
import { startNodeWorkers } from "./node-workers.js";

/** The threads that write files back and drop them from the page cache. */
const CACHE_THREADS = 4;

export interface FolderConnection {
  /** Load and store pages. */
  pageWorkers: FileWorkers;
  cacheWorkers: FileWorkers;
  /** Flushes the folder, without waiting behind other jobs. */
  flushWorker: FileWorkers;
  info: IoInfo;
}

interface ConnectOptions {
  folder: string;
  target: PathTarget;
  settings: StorageSettings;
  depth: number;
  unflushedPaths(): Iterable<string>;
}

export async function connectFolder(options: ConnectOptions): Promise<FolderConnection> {
  const { target, settings } = options;
  const warnings: IoWarning[] = [];
  const isDirect = await chooseDirect(options, warnings);
  const info: IoInfo = {
    engine: "threads",
    bypassesPageCache: isDirect,
    alignment: isDirect ? target.alignment : 1,
    depth: options.depth,
    fileSystem: target.mount?.type,
    warnings,
  };
  if (settings.engine !== "node") {
    try {
      return { ...(await startPools(options.depth, startNativeWorkers)), info };
    } catch (error) {
      if (settings.engine !== "auto" || codeOf(error) !== "engine-unavailable") throw error;
      const message = `using the node engine, because ${messageOf(error)}`;
      warnings.unshift({ code: "engine-fallback", severity: "note", message });
    }
  }

  const depth = Math.min(options.depth, threadPoolSize());
  if (depth < options.depth) {
    const message = `the node engine keeps ${depth} requests in flight, the size of Node's pool (UV_THREADPOOL_SIZE)`;
    warnings.push({ code: "thread-pool", severity: "note", message });
  }
  const pools = await startPools(depth, async (count) => startNodeWorkers(count, options.unflushedPaths));
  return { ...pools, info: { ...info, engine: "node", depth } };
}

async function startPools(
  depth: number,
  start: (threads: number) => Promise<FileWorkers>,
): Promise<Omit<FolderConnection, "info">> {
  return {
    flushWorker: await start(1),
    cacheWorkers: await start(CACHE_THREADS),
    pageWorkers: await start(depth),
  };
}

async function chooseDirect(
  { folder, target, settings }: ConnectOptions,
  warnings: IoWarning[],
): Promise<boolean> {
  if (settings.direct === false) return false;
  const mayBeDirect = constants.O_DIRECT !== undefined && !target.inMemory;
  const action = `create a file in ${folder}`;
  if (mayBeDirect && (await withDeadline(action, settings.timeoutMs, acceptsDirect(folder)))) return true;
  checkDirectOptional(target, settings.direct);
  const message = `${whyNotDirect(target)}, so the page cache is in use`;
  warnings.push({ code: "page-cache", severity: "inconclusive", message });
  return false;
}

async function acceptsDirect(folder: string): Promise<boolean> {
  const path = join(folder, "direct-probe");
  try {
    const file = await open(path, constants.O_WRONLY | constants.O_CREAT | constants.O_DIRECT);
    await file.close();
    return true;
  } catch (error) {
    // A file system without direct I/O refuses the flag with EINVAL.
    if (codeOf(error) !== "EINVAL") throw error;
    return false;
  } finally {
    await rm(path, { force: true });
  }
}
