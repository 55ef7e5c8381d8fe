// Finds what is at a path, and checks that it can take the I/O that is asked for.
import type { BigIntStats } from "node:fs";
import { realpath, stat, statfs } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf, formatBytes } from "@llmkit/core";
import { type BlockDevice, describeBlockDevice, findMount, type Mount } from "@llmkit/system";
import { withDeadline } from "../deadline.js";
import { StorageError } from "../error.js";
import { roundUp } from "../round-up.js";

/** stat(2) counts a file's blocks in this unit on every file system. */
const STAT_BLOCK_BYTES = 512;
/** Direct I/O in multiples of this size suits every common device. */
const SAFE_ALIGNMENT = 4096;
const MEMORY_FILE_SYSTEMS = ["tmpfs", "ramfs", "devtmpfs"];

/** What is at a path, and what it is stored on. */
export interface PathTarget {
  /** Absolute, with links followed. */
  path: string;
  /** `new` means that nothing is there yet. */
  kind: "new" | "file" | "device" | "folder";
  sizeBytes: number;
  /** The disk space that an existing file already takes. */
  allocatedBytes: number;
  mount?: Mount;
  device?: BlockDevice;
  /** The file system keeps its files in the page cache, as tmpfs does. */
  inMemory: boolean;
  /** Direct I/O needs offsets and lengths in multiples of this. */
  alignment: number;
}

export function inspectTarget(path: string, timeoutMs: number): Promise<PathTarget> {
  if (typeof path !== "string" || path === "") {
    throw StorageError.invalidOption("path", "must name a file or folder");
  }
  return withDeadline(`use ${path}`, timeoutMs, describePath(path));
}

async function describePath(given: string): Promise<PathTarget> {
  const existing = await stat(given, { bigint: true }).catch((error) => {
    // A trailing slash names a folder, which has to exist.
    if (codeOf(error) !== "ENOENT" || given.endsWith("/")) throw error;
  });
  const parent = dirname(resolve(given));
  // A new file will lie on its folder's mount and device.
  const stats = existing ?? (await stat(parent, { bigint: true }));
  const path = existing ? await realpath(given) : join(await realpath(parent), basename(given));
  const isDevice = stats.isBlockDevice();
  if (!isDevice && !stats.isFile() && !stats.isDirectory()) {
    const message = `cannot use ${given}: it is not a file, a folder or a block device`;
    throw new StorageError("invalid-path", message, { option: "path" });
  }
  const device = describeBlockDevice(isDevice ? stats.rdev : stats.dev);
  const mount = isDevice ? undefined : findMount(path);
  const kind = existing ? kindOf(existing) : "new";
  let sizeBytes = 0;
  if (kind === "device") sizeBytes = device?.sizeBytes ?? 0;
  if (kind === "file") sizeBytes = Number(stats.size);
  return {
    path,
    kind,
    sizeBytes,
    allocatedBytes: kind === "file" ? Number(stats.blocks) * STAT_BLOCK_BYTES : 0,
    mount,
    device,
    inMemory: MEMORY_FILE_SYSTEMS.includes(mount?.type ?? ""),
    alignment: device?.blockBytes ?? SAFE_ALIGNMENT,
  };
}

function kindOf(stats: BigIntStats): PathTarget["kind"] {
  if (stats.isBlockDevice()) return "device";
  return stats.isFile() ? "file" : "folder";
}

/** The bytes that a file or folder can grow to: the free space, plus what a file already takes. */
export async function spaceFor(
  { path, kind, allocatedBytes }: PathTarget,
  timeoutMs: number,
): Promise<number> {
  const place = kind === "new" ? dirname(path) : path;
  const { bavail, bsize, blocks } = await withDeadline(`use ${place}`, timeoutMs, statfs(place));
  // Some file systems, such as ramfs, report no size at all.
  return blocks === 0 ? Infinity : bavail * bsize + allocatedBytes;
}

export function checkSpace({ path }: PathTarget, what: string, bytes: number, space: number): void {
  if (bytes <= space) return;
  const message = `${what} needs ${formatBytes(bytes)} in ${path}, which has ${formatBytes(space)} free`;
  throw new StorageError("insufficient-space", message, { option: "sizeBytes" });
}

export function whyNotDirect({ mount, inMemory }: PathTarget): string {
  const fileSystem = mount?.type ?? "this file system";
  return inMemory ? `${fileSystem} keeps its files in memory` : `${fileSystem} refuses direct I/O`;
}

/** For a target that has no direct I/O: throws if the option `direct` insists on it. */
export function checkDirectOptional(target: PathTarget, direct?: boolean): void {
  if (!direct) return;
  throw new StorageError("direct-unavailable", `${whyNotDirect(target)}: ${target.path}`, {
    option: "direct",
  });
}

export function checkOverwrite({ kind, path }: PathTarget, overwrite?: boolean): void {
  if (overwrite || (kind !== "file" && kind !== "device")) return;
  const message = `the ${kind} ${path} exists, and writing would destroy its content; name a new file, or allow it`;
  throw new StorageError("path-exists", message, { option: "overwrite" });
}

export function checkFits({ kind, path, sizeBytes }: PathTarget, wanted: number): void {
  if (wanted <= sizeBytes) return;
  throw StorageError.invalidOption(
    "sizeBytes",
    `is ${wanted}, but the ${kind} ${path} has ${sizeBytes} bytes`,
  );
}

export function checkAligned({ path, alignment }: PathTarget, pageBytes: number): void {
  if (pageBytes % alignment === 0) return;
  const nearest = roundUp(pageBytes, alignment);
  const message =
    `direct I/O on ${path} needs pages in multiples of ${alignment} bytes, not ${pageBytes}; ` +
    `use ${nearest}, or turn direct I/O off`;
  throw new StorageError("misaligned", message, { option: "pageBytes" });
}
