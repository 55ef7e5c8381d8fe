import { type FileHandle, rm, writeFile } from "node:fs/promises";
import { constants } from "node:os";
import { checkValue } from "@llmkit/core";
import { withDeadline } from "../deadline.js";
import { findAddon } from "../engines/addon.js";
import { StorageError } from "../error.js";
import { fileSize, pageSize } from "../limits.js";
import { FileClient } from "./client.js";
import { connect } from "./connect.js";
import { checkIoOptions, timeoutFor } from "./io-options.js";
import { checkFits, checkOverwrite, checkSpace, inspectTarget, type PathTarget, spaceFor } from "./target.js";
import type { PageClient, PageClientOptions } from "./types.js";

/** How fallocate(2) fails on a file system that cannot reserve blocks. */
const CANNOT_PREALLOCATE = [constants.errno.ENOTSUP, constants.errno.ENOSYS, constants.errno.EINVAL];

/** Opens or creates a file of pages. If it fails, a file that it created is removed. */
export function openPageClient(options: PageClientOptions): Promise<PageClient> {
  return openFileClient(options);
}

/** `openPageClient` for the store and the benchmark, which use more of the client than its public interface. */
export async function openFileClient(options: PageClientOptions): Promise<FileClient> {
  const { readOnly, preallocate, signal } = options;
  const io = checkIoOptions(options);
  const pageBytes = checkValue("pageBytes", pageSize, options.pageBytes, StorageError);
  signal?.throwIfAborted();
  const target = await inspectTarget(options.path, io.timeoutMs);
  const timeoutMs = timeoutFor(target, options.timeoutMs);
  const { path } = target;
  checkOpenable(target, options);
  const sizeBytes = sizeToUse(target, options);
  const canGrow = !readOnly && target.kind !== "device";
  if (canGrow && preallocate) checkSpace(target, "the file", sizeBytes, await spaceFor(target, timeoutMs));

  // Creating the file is a step of its own, because an open that refuses O_DIRECT would still leave it behind.
  if (target.kind === "new") {
    await withDeadline(`create ${path}`, timeoutMs, writeFile(path, "", { flag: "wx" }));
  }
  let client: FileClient | undefined;
  try {
    const connecting = connect(target, { ...io, pageBytes, readOnly });
    const connection = await withDeadline(`open ${path}`, timeoutMs, connecting);
    client = new FileClient(connection, { path, sizeBytes, pageBytes, readOnly, timeoutMs });
    signal?.throwIfAborted();
    if (canGrow) {
      const growing = grow(connection.file, target, sizeBytes, preallocate);
      await withDeadline(`make ${path} ${sizeBytes} bytes long`, timeoutMs, growing);
    }
    return client;
  } catch (error) {
    await client?.close().catch(() => undefined);
    if (target.kind === "new") await withDeadline("remove", timeoutMs, rm(path)).catch(() => undefined);
    throw error;
  }
}

function checkOpenable(target: PathTarget, { overwrite, readOnly }: PageClientOptions): void {
  const { kind, path } = target;
  if (kind === "folder" || (kind === "new" && readOnly)) {
    const reason = kind === "folder" ? "it is a folder" : "no such file";
    throw new StorageError("invalid-path", `cannot open ${path}: ${reason}`, { option: "path" });
  }
  checkOverwrite(target, overwrite || readOnly);
}

function sizeToUse(target: PathTarget, options: PageClientOptions): number {
  if (options.sizeBytes === undefined && target.sizeBytes === 0) {
    throw StorageError.invalidOption("sizeBytes", "must be given for a new or empty file");
  }
  const sizeBytes = checkValue("sizeBytes", fileSize, options.sizeBytes ?? target.sizeBytes, StorageError);
  if (target.kind === "device" || options.readOnly) checkFits(target, sizeBytes);
  return sizeBytes;
}

async function grow(
  file: FileHandle,
  target: PathTarget,
  sizeBytes: number,
  preallocate = false,
): Promise<void> {
  const wasShorter = target.sizeBytes < sizeBytes;
  if (preallocate) {
    try {
      await findAddon().addon?.preallocate(file.fd, sizeBytes);
    } catch (error) {
      if (!CANNOT_PREALLOCATE.includes(-(error as { errno: number }).errno)) {
        // A failed fallocate keeps the blocks that it had reserved so far.
        if (wasShorter) await file.truncate(target.sizeBytes);
        throw error;
      }
    }
  }
  // The size is read again, since another process may have grown the file meanwhile.
  if (wasShorter && (await file.stat()).size < sizeBytes) await file.truncate(sizeBytes);
}
