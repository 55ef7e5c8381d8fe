// The process of one probe. It answers once, and its parent then ends it.
import { rm } from "node:fs/promises";
import { messageOf, packageVersions } from "@llmkit/core";
import { describeMachine } from "@llmkit/system";
import type { Finding, Task } from "./types.js";

// A parent that was killed cannot end this group.
process.on("disconnect", () => process.kill(-process.pid, "SIGKILL"));

async function remove(...folders: string[]): Promise<Finding> {
  // A probe that was just killed may still finish a write.
  for (const folder of folders)
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(unlessAbsent);
  return { status: "ok", detail: "removed" };
}

/** The folder was never made where the path is no folder, or is closed to us. */
function unlessAbsent(error: NodeJS.ErrnoException): void {
  if (error.syscall !== "lstat" || !["ENOTDIR", "EACCES"].includes(error.code ?? "")) throw error;
}

async function probe(task: Task): Promise<Finding> {
  switch (task.name) {
    case "describe-machine": {
      const packages = packageVersions(new URL("../package.json", import.meta.url));
      return { status: "ok", detail: "", data: { ...(await describeMachine()), packages } };
    }
    case "remove-scratch":
      return remove(task.scratch, task.storageScratch);
    case "remove-local-scratch":
      return remove(task.scratch);
    case "path":
    case "direct-io":
    case "io_uring":
    case "threads":
    case "node":
    case "usrbio":
      return (await import("./probes/storage.js")).probeStorage(task);
    default: {
      const { programProbes } = await import("./probes/programs.js");
      return programProbes[task.name]?.(task) ?? (await import("./probes/expert.js")).probeExpert(task);
    }
  }
}

probe(JSON.parse(process.argv[2]))
  .catch((error): Finding => ({ status: "broken", detail: messageOf(error) }))
  .then((finding) => process.send?.(finding));
