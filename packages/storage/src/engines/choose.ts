import type { IoEngineName } from "./engine.js";

/** On these file systems, io_uring hands each request to a kernel thread, and runs one write to a file at a time. */
const BLOCKING_FILE_SYSTEMS = /^(fuse|zfs$|tmpfs$|ramfs$|9p$|virtiofs$)/;

/** The engines to try on a file system, best first. An engine that the user named is the only one. */
export function enginesFor(
  fileSystem: string | undefined,
  engine: IoEngineName | "auto" = "auto",
): IoEngineName[] {
  if (engine !== "auto") return [engine];
  if (fileSystem === "fuse.hf3fs") return ["usrbio", "threads", "node"];
  const suitsIoUring = process.platform === "linux" && !BLOCKING_FILE_SYSTEMS.test(fileSystem ?? "");
  return suitsIoUring ? ["io_uring", "threads", "node"] : ["threads", "node"];
}
