import type { EngineName } from "./engine.js";

/** What `auto` tries on a file system, best first. */
export function enginesFor(fileSystem: string | undefined): EngineName[] {
  if (fileSystem === "fuse.hf3fs") return ["usrbio", "threads", "node"];
  // io_uring hands these to kernel threads, and runs one write to a file at a time.
  const blocking = /^(fuse|zfs$|tmpfs$|ramfs$|9p$|virtiofs$)/.test(fileSystem ?? "");
  return blocking || process.platform !== "linux" ? ["threads", "node"] : ["io_uring", "threads", "node"];
}
