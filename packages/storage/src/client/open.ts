import { rm, writeFile } from "node:fs/promises";
import { constants } from "node:os";
import { attempt } from "../deadline.js";
import { findAddon } from "../engines/addon.js";
import { engineNames } from "../engines/engine.js";
import { StorageError } from "../error.js";
import { among, badOption, checkDepth, DEFAULT_TIMEOUT_MS, whole } from "../limits.js";
import { FileClient } from "./client.js";
import { type Connection, connect } from "./connect.js";
import { checkFits, checkOverwrite, checkSpace, inspect, spaceFor, type Target } from "./target.js";
import type { IoOptions, PageClient, PageClientOptions } from "./types.js";

/** Opens or creates a file of pages. If it fails, a file that it created is removed. */
export function openPageClient(options: PageClientOptions): Promise<PageClient> {
  return openFileClient(options);
}

export function checkIoOptions(options: IoOptions): { entries: number; numjobs: number; timeoutMs: number } {
  const { entries = 8, numjobs = 1, timeoutMs = DEFAULT_TIMEOUT_MS, engine = "auto" } = options;
  checkDepth(entries, numjobs);
  among("engine", engine, ["auto", ...engineNames]);
  return { entries, numjobs, timeoutMs: whole("timeoutMs", timeoutMs) };
}

export async function openFileClient(options: PageClientOptions): Promise<FileClient> {
  const io = checkIoOptions(options);
  const pageBytes = whole("pageBytes", options.pageBytes);
  options.signal?.throwIfAborted();
  const target = await inspect(options.path, io.timeoutMs);
  const sizeBytes = checkTarget(target, options);
  const { path } = target;
  const grows = !options.readOnly && target.kind !== "device";
  if (grows && options.preallocate)
    checkSpace(target, "the file", sizeBytes, await spaceFor(target, io.timeoutMs));

  // Apart from opening it, since a refused O_DIRECT would still leave the file behind.
  if (target.kind === "new")
    await attempt(`create ${path}`, io.timeoutMs, writeFile(path, "", { flag: "wx" }));
  let client: FileClient | undefined;
  try {
    const connection = await attempt(`open ${path}`, io.timeoutMs, connect(target, { ...options, ...io }));
    client = new FileClient(connection, { path, sizeBytes, pageBytes, readOnly: options.readOnly, ...io });
    options.signal?.throwIfAborted();
    if (grows) {
      const growing = grow(connection, target, sizeBytes, options.preallocate);
      await attempt(`make ${path} ${sizeBytes} bytes long`, io.timeoutMs, growing);
    }
    return client;
  } catch (error) {
    await client?.close().catch(() => undefined);
    if (target.kind === "new") await attempt("remove", io.timeoutMs, rm(path)).catch(() => undefined);
    throw error;
  }
}

/** Returns the size to use. */
function checkTarget(target: Target, options: PageClientOptions): number {
  const { kind, path } = target;
  if (kind === "folder" || (kind === "new" && options.readOnly)) {
    const reason = kind === "folder" ? "it is a folder" : "no such file";
    throw new StorageError("invalid-path", `cannot open ${path}: ${reason}`, { option: "path" });
  }
  checkOverwrite(target, options.overwrite || options.readOnly);
  if (options.sizeBytes === undefined && target.sizeBytes === 0) {
    throw badOption("sizeBytes", "must be given for a new or empty file");
  }
  const sizeBytes = whole("sizeBytes", options.sizeBytes ?? target.sizeBytes);
  if (kind === "device" || options.readOnly) checkFits(target, sizeBytes);
  return sizeBytes;
}

async function grow(
  { file }: Connection,
  target: Target,
  sizeBytes: number,
  preallocate = false,
): Promise<void> {
  const { addon } = findAddon();
  if (preallocate) {
    await addon?.preallocate(file.fd, sizeBytes).catch(async (error) => {
      const { ENOTSUP, ENOSYS, EINVAL } = constants.errno;
      if ([ENOTSUP, ENOSYS, EINVAL].includes(-error.errno)) return;
      // A failed call keeps what it had reserved so far.
      if (target.sizeBytes < sizeBytes) await file.truncate(target.sizeBytes);
      throw error;
    });
  }
  // Asked again, since another process may have grown the file meanwhile.
  if (target.sizeBytes < sizeBytes && (await file.stat()).size < sizeBytes) await file.truncate(sizeBytes);
}
