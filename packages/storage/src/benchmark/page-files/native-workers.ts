// JavaScript's end of native/page_files.cc.
import { messageOf } from "@llmkit/core";
import { findAddon, ops } from "../../engines/addon.js";
import { NativeQueue } from "../../engines/native-queue.js";
import { StorageError } from "../../error.js";
import type { FileJob, FileWorkers } from "./file-job.js";

/** Numbered as `FileAction` is in native/page_files.h. */
const actions: Record<FileJob["action"], number> = { load: 0, store: 1, drop: 2, writeBack: 3, sync: 4 };

/** Throws `engine-unavailable` where the addon or the system refuses. */
export async function startNativeWorkers(threads: number): Promise<FileWorkers> {
  const { addon, problem } = findAddon();
  if (!addon) throw unavailableError(problem);
  const queue = new NativeQueue(addon);
  await queue.start({ kind: "page_files", jobs: threads }).catch((cause) => {
    queue.stop();
    throw unavailableError(cause);
  });
  // Every request names some memory, even one that moves nothing.
  const noBuffer = new Uint8Array(await queue.allocate(1));
  return {
    allocate: (bytes) => queue.allocate(bytes),
    submit(job, buffer, done) {
      const ticket = addon.fileJob(
        actions[job.action],
        job.isDirect ? 1 : 0,
        job.checksExistence ? 1 : 0,
        job.path,
        job.temporaryPath ?? "",
        job.evictedPath ?? "",
        job.preallocates ? 1 : 0,
      );
      queue.add(job.action === "store" ? ops.write : ops.read, buffer ?? noBuffer, ticket, 0, done);
    },
    nudge: () => queue.nudge(),
    stop: () => queue.stop(),
    join: () => queue.join(),
  };
}

function unavailableError(cause: unknown): StorageError {
  const message = `the threads engine cannot run: ${messageOf(cause)}`;
  return new StorageError("engine-unavailable", message, { cause, option: "engine" });
}
