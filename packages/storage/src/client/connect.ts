import { constants, type FileHandle, open } from "node:fs/promises";
import { codeOf, messageOf } from "@llmkit/core";
import { enginesFor } from "../engines/choose.js";
import type { Engine, EngineName } from "../engines/engine.js";
import { startNativeEngine } from "../engines/native.js";
import { startNodeEngine, threadPoolSize } from "../engines/node.js";
import { checkAligned, type Target, withoutDirect } from "./target.js";
import type { IoInfo, PageClientOptions } from "./types.js";

export interface Connection {
  file: FileHandle;
  engine: Engine;
  info: IoInfo;
}

export type ConnectOptions = PageClientOptions & { entries: number; numjobs: number };

/** Opens a file that exists with the engine named, or with the first that runs on its mount. */
export async function connect(target: Target, options: ConnectOptions): Promise<Connection> {
  const refusals: unknown[] = [];
  for (const name of enginesFor(target.mount?.type, options.engine)) {
    try {
      const connection = await connectWith(name, target, options);
      const message = `using the ${name} engine, because ${messageOf(refusals[0])}`;
      if (refusals.length > 0) connection.info.warnings.unshift({ code: "engine-fallback", message });
      return connection;
    } catch (error) {
      if (codeOf(error) !== "engine-unavailable") throw error;
      refusals.push(error);
    }
  }
  throw refusals[0];
}

async function connectWith(name: EngineName, target: Target, options: ConnectOptions): Promise<Connection> {
  const { entries, numjobs: jobs, usrbioLibrary: library = "libhf3fs_api_shared.so" } = options;
  // USRBIO goes around the kernel, so it needs neither the flag nor its alignment.
  const { file, direct, refused } = await openFile(
    target,
    options,
    name !== "usrbio" && options.direct !== false,
  );
  try {
    if (direct) checkAligned(target, options.pageBytes);
    const warnings: IoInfo["warnings"] = refused ? [{ code: "page-cache", message: refused }] : [];
    const depth = Math.min(entries * jobs, name === "node" ? threadPoolSize() : Infinity);
    if (depth < entries * jobs) {
      const message = `the node engine keeps ${depth} requests in flight, the size of Node's pool (UV_THREADPOOL_SIZE)`;
      warnings.push({ code: "thread-pool", message });
    }
    const engine =
      name === "node"
        ? startNodeEngine(file, depth)
        : await startNativeEngine({ kind: name, jobs, entries, fd: file.fd, path: target.path, library });
    const info: IoInfo = {
      engine: name,
      bypassesPageCache: direct || name === "usrbio",
      alignment: direct ? target.alignment : 1,
      depth,
      fileSystem: target.mount?.type,
      warnings,
    };
    return { file, engine, info };
  } catch (error) {
    await file.close();
    throw error;
  }
}

async function openFile(
  target: Target,
  options: ConnectOptions,
  wantsDirect: boolean,
): Promise<{ file: FileHandle; direct: boolean; refused?: string }> {
  const { path, kind, inMemory } = target;
  // On a device, O_EXCL refuses one that is mounted.
  const flags = options.readOnly
    ? constants.O_RDONLY
    : constants.O_RDWR | (kind === "device" ? constants.O_EXCL : 0);
  if (!wantsDirect) return { file: await open(path, flags), direct: false };
  if (constants.O_DIRECT && !inMemory) {
    try {
      return { file: await open(path, flags | constants.O_DIRECT), direct: true };
    } catch (error) {
      if (codeOf(error) !== "EINVAL") throw error;
    }
  }
  const refused = withoutDirect(target, options.direct);
  return { file: await open(path, flags), direct: false, refused };
}
