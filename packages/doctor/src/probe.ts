// The process of one probe. It answers once, and its parent then ends it.
// Each kind of probe is imported only when it is needed, so that one library's failure to load breaks only its checks.
import { rm } from "node:fs/promises";
import { killProcessGroup, messageOf, packageVersions } from "@llmkit/core";
import { describeMachine } from "@llmkit/system";
import type { Finding, ProbeTask } from "./types.js";

// A parent that was killed cannot end this process group, so the group ends itself.
process.on("disconnect", () => killProcessGroup(process.pid));

async function probe(task: ProbeTask): Promise<Finding> {
  switch (task.name) {
    case "describe-machine": {
      const packages = packageVersions(new URL("../package.json", import.meta.url));
      return { status: "ok", detail: "", environment: { ...(await describeMachine()), packages } };
    }
    case "remove-scratch":
      return removeFolders([task.localScratch, task.storageScratch]);
    case "remove-local-scratch":
      return removeFolders([task.localScratch]);
    case "path":
    case "direct-io":
    case "io_uring":
    case "threads":
    case "node":
    case "usrbio":
      return (await import("./probes/storage.js")).probeStorage(task);
    default: {
      const programProbe = (await import("./probes/programs.js")).findProgramProbe(task.name);
      if (programProbe) return programProbe(task);
      return (await import("./probes/expert.js")).probeExpert(task);
    }
  }
}

async function removeFolders(folders: readonly string[]): Promise<Finding> {
  for (const folder of folders) {
    // A probe that was just killed may still finish a write, so the removal is tried again.
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch((error) => {
      if (!wasNeverMade(error)) throw error;
    });
  }
  return { status: "ok", detail: "removed" };
}

/** A scratch folder was never made if its parent is no folder, or is closed to us. */
function wasNeverMade({ syscall, code }: NodeJS.ErrnoException): boolean {
  return syscall === "lstat" && (code === "ENOTDIR" || code === "EACCES");
}

probe(JSON.parse(process.argv[2]))
  .catch((error): Finding => ({ status: "broken", detail: messageOf(error) }))
  .then((finding) => process.send?.(finding));
