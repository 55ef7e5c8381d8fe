// Opens a file and starts an I/O engine on it, falling back from direct I/O and from engines that cannot run.
import { constants, type FileHandle, open } from "node:fs/promises";
import { codeOf, messageOf } from "@llmkit/core";
import { depthWarnings, enginesFor } from "../engines/choose.js";
import type { IoEngine, IoEngineName } from "../engines/engine.js";
import { startNativeEngine } from "../engines/native.js";
import { startNodeEngine, threadPoolSize } from "../engines/node.js";
import type { IoSettings } from "./io-options.js";
import { checkAligned, checkDirectOptional, type PathTarget, whyNotDirect } from "./target.js";
import type { IoInfo, IoWarning } from "./types.js";

export interface FileConnection {
  file: FileHandle;
  engine: IoEngine;
  info: IoInfo;
}

export interface ConnectOptions extends IoSettings {
  pageBytes: number;
  readOnly?: boolean;
}

/** Opens a file that exists with the engine that is named, or with the first that runs on its mount. */
export async function connect(target: PathTarget, options: ConnectOptions): Promise<FileConnection> {
  let firstRefusal: unknown;
  for (const name of enginesFor(target.mount?.type, options.engine, options.direct !== false)) {
    try {
      const connection = await connectWith(name, target, options);
      if (firstRefusal) {
        const message = `using the ${name} engine, because ${messageOf(firstRefusal)}`;
        connection.info.warnings.unshift({ code: "engine-fallback", severity: "note", message });
      }
      return connection;
    } catch (error) {
      if (codeOf(error) !== "engine-unavailable") throw error;
      firstRefusal ??= error;
    }
  }
  throw firstRefusal;
}

async function connectWith(
  name: IoEngineName,
  target: PathTarget,
  options: ConnectOptions,
): Promise<FileConnection> {
  const { entries, numjobs, usrbioLibrary, readOnly } = options;
  const fileSystem = target.mount?.type;
  // USRBIO goes around the kernel, so it needs neither O_DIRECT nor its alignment.
  const wantsDirect = name !== "usrbio" && options.direct !== false;
  const { file, isDirect } = await openFile(target, options, wantsDirect);
  try {
    if (isDirect) checkAligned(target, options.pageBytes);
    const warnings: IoWarning[] = [];
    if (wantsDirect && !isDirect) {
      const message = `${whyNotDirect(target)}, so the page cache is in use`;
      warnings.push({ code: "page-cache", severity: "inconclusive", message });
    }
    let depth = entries * numjobs;
    if (name === "node" && depth > threadPoolSize()) {
      depth = threadPoolSize();
      const message = `the node engine keeps ${depth} requests in flight, the size of Node's pool (UV_THREADPOOL_SIZE)`;
      warnings.push({ code: "thread-pool", severity: "note", message });
    }
    warnings.push(...depthWarnings({ engine: name, fileSystem, isDirect, entries, numjobs, readOnly }));
    const workers = { jobs: numjobs, entries, fd: file.fd, path: target.path, library: usrbioLibrary };
    const engine =
      name === "node"
        ? startNodeEngine(file, depth)
        : await startNativeEngine({ kind: name, ...workers }, fileSystem);
    const info: IoInfo = {
      engine: name,
      bypassesPageCache: isDirect || name === "usrbio",
      alignment: isDirect ? target.alignment : 1,
      depth,
      fileSystem,
      warnings,
    };
    return { file, engine, info };
  } catch (error) {
    await file.close();
    throw error;
  }
}

async function openFile(
  target: PathTarget,
  options: ConnectOptions,
  wantsDirect: boolean,
): Promise<{ file: FileHandle; isDirect: boolean }> {
  const flags = accessFlags(target, options.readOnly);
  if (wantsDirect && constants.O_DIRECT && !target.inMemory) {
    try {
      return { file: await open(target.path, flags | constants.O_DIRECT), isDirect: true };
    } catch (error) {
      // A file system without direct I/O refuses the flag with EINVAL.
      if (codeOf(error) !== "EINVAL") throw error;
    }
  }
  if (wantsDirect) checkDirectOptional(target, options.direct);
  return { file: await open(target.path, flags), isDirect: false };
}

function accessFlags({ kind }: PathTarget, readOnly?: boolean): number {
  if (readOnly) return constants.O_RDONLY;
  // On a block device, O_EXCL makes the open fail if the device is mounted.
  return kind === "device" ? constants.O_RDWR | constants.O_EXCL : constants.O_RDWR;
}
