import { realpath, stat, statfs } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf, formatBytes } from "@llmkit/core";
import { type BlockDevice, describeBlockDevice, findMount, type Mount } from "@llmkit/system";
import { attempt } from "../deadline.js";
import { StorageError } from "../error.js";
import { badOption, roundUp } from "../limits.js";

/** What is at a path, and what it is stored on. */
export interface Target {
  /** Absolute, with links followed. */
  path: string;
  kind: "new" | "file" | "device" | "folder";
  sizeBytes: number;
  /** The blocks that an existing file already has. */
  allocatedBytes: number;
  mount?: Mount;
  device?: BlockDevice;
  /** A file system whose files are the page cache. */
  inMemory: boolean;
  /** What direct I/O needs. Where no device tells, a size that suits all. */
  alignment: number;
}

export function inspect(path: string, timeoutMs: number): Promise<Target> {
  if (typeof path !== "string" || path === "") throw badOption("path", "must name a file or folder");
  return attempt(`use ${path}`, timeoutMs, look(path));
}

async function look(given: string): Promise<Target> {
  const existing = await stat(given, { bigint: true }).catch((error) => {
    if (codeOf(error) !== "ENOENT" || given.endsWith("/")) throw error;
  });
  const parent = dirname(resolve(given));
  const stats = existing ?? (await stat(parent, { bigint: true }));
  const path = existing ? await realpath(given) : join(await realpath(parent), basename(given));
  const isDevice = stats.isBlockDevice();
  if (!isDevice && !stats.isFile() && !stats.isDirectory()) {
    const message = `cannot use ${given}: it is not a file, a folder or a block device`;
    throw new StorageError("invalid-path", message, { option: "path" });
  }
  const device = describeBlockDevice(isDevice ? stats.rdev : stats.dev);
  const mount = isDevice ? undefined : findMount(path);
  return {
    path,
    kind: !existing ? "new" : isDevice ? "device" : stats.isFile() ? "file" : "folder",
    sizeBytes: isDevice ? (device?.sizeBytes ?? 0) : existing?.isFile() ? Number(stats.size) : 0,
    allocatedBytes: existing?.isFile() ? Number(stats.blocks) * 512 : 0,
    mount,
    device,
    inMemory: /^(tmpfs|ramfs|devtmpfs)$/.test(mount?.type ?? ""),
    alignment: device?.blockBytes ?? 4096,
  };
}

/** The bytes that a file or folder can come to hold, with those that it has. */
export async function spaceFor({ path, kind, allocatedBytes }: Target, timeoutMs: number): Promise<number> {
  const place = kind === "new" ? dirname(path) : path;
  const { bavail, bsize, blocks } = await attempt(`use ${place}`, timeoutMs, statfs(place));
  // Some file systems, such as ramfs, report no size at all.
  return blocks === 0 ? Infinity : bavail * bsize + allocatedBytes;
}

export function checkSpace({ path }: Target, what: string, bytes: number, space: number): void {
  if (bytes <= space) return;
  const message = `${what} needs ${formatBytes(bytes)} in ${path}, which has ${formatBytes(space)} free`;
  throw new StorageError("insufficient-space", message, { option: "sizeBytes" });
}

/** Says why I/O is not direct, and throws that if it had to be. */
export function withoutDirect({ path, mount, inMemory }: Target, required?: boolean): string {
  const reason = `${mount?.type ?? "this file system"} ${inMemory ? "keeps its files in memory" : "refuses direct I/O"}`;
  if (required) throw new StorageError("direct-unavailable", `${reason}: ${path}`, { option: "direct" });
  return `${reason}, so the page cache is in use`;
}

export function checkOverwrite({ kind, path }: Target, overwrite?: boolean): void {
  if (overwrite || (kind !== "file" && kind !== "device")) return;
  const message = `the ${kind} ${path} exists, and writing would destroy its content; name a new file, or allow it`;
  throw new StorageError("path-exists", message, { option: "overwrite" });
}

export function checkFits({ kind, path, sizeBytes }: Target, wanted: number): void {
  if (wanted > sizeBytes)
    throw badOption("sizeBytes", `is ${wanted}, but the ${kind} ${path} has ${sizeBytes} bytes`);
}

export function checkAligned({ path, alignment }: Target, pageBytes: number): void {
  if (pageBytes % alignment === 0) return;
  const nearest = roundUp(pageBytes, alignment);
  const message =
    `direct I/O on ${path} needs pages in multiples of ${alignment} bytes, not ${pageBytes}; ` +
    `use ${nearest}, or turn direct I/O off`;
  throw new StorageError("misaligned", message, { option: "pageBytes" });
}
