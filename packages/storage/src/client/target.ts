import { realpath, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { type BlockDevice, codeOf, describeBlockDevice, findMount, type Mount } from "@llmkit/system";
import { attempt } from "../deadline.js";
import { StorageError } from "../error.js";
import { badOption } from "../limits.js";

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
  const nearest = Math.ceil(pageBytes / alignment) * alignment;
  const message =
    `direct I/O on ${path} needs pages in multiples of ${alignment} bytes, not ${pageBytes}; ` +
    `use ${nearest}, or turn direct I/O off`;
  throw new StorageError("misaligned", message, { option: "pageBytes" });
}
