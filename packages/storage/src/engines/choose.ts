import type { EngineName } from "./engine.js";

/** What to try on a file system, best first. An engine that is named is the only one. */
export function enginesFor(
  fileSystem: string | undefined,
  engine: EngineName | "auto" = "auto",
): EngineName[] {
  if (engine !== "auto") return [engine];
  if (fileSystem === "fuse.hf3fs") return ["usrbio", "threads", "node"];
  // io_uring hands these to kernel threads, and runs one write to a file at a time.
  const blocking = /^(fuse|zfs$|tmpfs$|ramfs$|9p$|virtiofs$)/.test(fileSystem ?? "");
  return blocking || process.platform !== "linux" ? ["threads", "node"] : ["io_uring", "threads", "node"];
}
