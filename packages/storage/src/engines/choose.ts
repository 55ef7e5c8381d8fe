// Picks the engine for a file system, and says where an engine's depth and latencies are not what they seem.
import type { IoWarning } from "../client/types.js";
import type { IoEngineName } from "./engine.js";
import { HF3FS } from "./usrbio.js";

/**
 * io_uring hands a write that would block to a kernel thread, and runs such writes to one file one at a time. Only
 * direct writes on these file systems (`FOP_DIO_PARALLEL_WRITE` in Linux), and block devices, are exempt.
 */
const PARALLEL_WRITE_FILE_SYSTEMS = ["ext4", "xfs"];
/** The kernel's FUSE locks a file for each write, unless Linux is 6.2 or later and the daemon asks it not to. */
const FUSE_FILE_SYSTEMS = /^(fuse|virtiofs$)/;

/** How a file is reached. A block device has no `fileSystem`. */
export interface FileAccess {
  engine: IoEngineName;
  fileSystem?: string;
  isDirect: boolean;
  entries: number;
  numjobs: number;
  readOnly?: boolean;
}

/** The engines to try, best first. An engine that the user named is the only one. A block device has no `fileSystem`. */
export function enginesFor(
  fileSystem: string | undefined,
  engine: IoEngineName | "auto" = "auto",
  isDirect = true,
): IoEngineName[] {
  if (engine !== "auto") return [engine];
  if (fileSystem === HF3FS) return ["usrbio", "threads", "node"];
  const suitsIoUring = process.platform === "linux" && isDirect && ringWritesInParallel(fileSystem);
  return suitsIoUring ? ["io_uring", "threads", "node"] : ["threads", "node"];
}

function ringWritesInParallel(fileSystem: string | undefined): boolean {
  return fileSystem === undefined || PARALLEL_WRITE_FILE_SYSTEMS.includes(fileSystem);
}

/** Notes where requests that count as in flight may really wait for one another. */
export function depthWarnings(access: FileAccess): IoWarning[] {
  if (access.engine === "usrbio") {
    if (access.entries === 1) return [];
    const message =
      "3FS ends the pages that a job submits together at once, so a page's latency is its batch's";
    return [{ code: "batch-latency", severity: "note", message }];
  }
  const cause = whyWritesAreSerial(access);
  if (!cause) return [];
  const message = `${cause}; a write's wait for its turn counts as latency and as depth`;
  return [{ code: "serial-writes", severity: "note", message }];
}

function whyWritesAreSerial(access: FileAccess): string | undefined {
  const { engine, fileSystem, isDirect, entries, numjobs, readOnly } = access;
  if (readOnly || fileSystem === undefined || entries * numjobs === 1) return undefined;
  if (FUSE_FILE_SYSTEMS.test(fileSystem)) {
    return "FUSE runs the writes to one file one at a time, unless its daemon allows parallel direct writes";
  }
  if (!isDirect) return "most file systems run buffered writes to one file one at a time";
  if (engine === "io_uring" && entries > 1 && !ringWritesInParallel(fileSystem)) {
    return `on ${fileSystem}, io_uring may run each job's writes one at a time, which the threads engine does not`;
  }
  return undefined;
}
