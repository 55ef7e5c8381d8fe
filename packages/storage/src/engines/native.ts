// The engines that run in the addon: io_uring, threads and usrbio.
import { messageOf } from "@llmkit/core";
import { StorageError } from "../error.js";
import { describeErrno } from "../system-errors.js";
import { findAddon, ops } from "./addon.js";
import type { IoEngine } from "./engine.js";
import { NativeQueue, type WorkerOptions } from "./native-queue.js";
import { checkSharedMemory, explainUsrbioErrno, HF3FS, ringBytes, SHARED_MEMORY } from "./usrbio.js";

const NO_VIRTUAL_FOLDER = "the mount has no 3fs-virt folder; in a container, mount that too";

/** What a failure to start most often means. Each pattern is matched against "CALL ERRNO FILE_SYSTEM". */
const hints: { failure: RegExp; hint: string }[] = [
  {
    failure: /^io_uring.* EPERM/,
    hint: "a container's seccomp profile or the sysctl kernel.io_uring_disabled forbids it",
  },
  { failure: /^io_uring.* ENOSYS/, hint: "it needs Linux 5.6 or later, and a sandbox that allows it" },
  { failure: /^io_uring.* ENOMEM/, hint: "raise `ulimit -l`, or use fewer entries" },
  { failure: /^pthread_create/, hint: "the limit on threads is reached; use fewer entries or jobs" },
  { failure: /^dlopen/, hint: "put 3FS's libhf3fs_api_shared.so on LD_LIBRARY_PATH, or name its file" },
  // The library recognises a mount by its 3fs-virt folder, which a mounted subfolder lacks.
  { failure: new RegExp(`^hf3fs_extract_mount_point ENODEV ${HF3FS}`), hint: NO_VIRTUAL_FOLDER },
  { failure: /^hf3fs_(extract_mount_point ENODEV|reg_fd EBADF)/, hint: "the path is not on a 3FS mount" },
  {
    failure: /^hf3fs_io.create.* EINVAL/,
    hint: `the 3FS daemon must see this process's ${SHARED_MEMORY}; in a container, share it`,
  },
  { failure: /^hf3fs_io.create.* ENOENT/, hint: NO_VIRTUAL_FOLDER },
  { failure: /^hf3fs_io.create.* E(IO|NOMEM|NOSPC)/, hint: `${SHARED_MEMORY} may be full` },
];

/** Throws `engine-unavailable` with the cause, where the addon or the system refuses. */
export async function startNativeEngine(workers: WorkerOptions, fileSystem?: string): Promise<IoEngine> {
  const { kind } = workers;
  const { addon, problem } = findAddon();
  if (!addon) throw unavailableError(kind, problem);
  if (kind === "usrbio") await checkSharedMemory(ringBytes(workers.jobs, workers.entries ?? 1));
  const queue = new NativeQueue(addon);
  await queue.start(workers).catch(async (cause) => {
    queue.stop();
    await queue.join();
    throw unavailableError(kind, cause, fileSystem);
  });
  return {
    async allocate(bytes) {
      if (kind !== "usrbio") return queue.allocate(bytes);
      await checkSharedMemory(bytes);
      return queue.allocate(bytes).catch((cause) => Promise.reject(unavailableError(kind, cause)));
    },
    submit: (direction, offset, buffer, done) => queue.add(ops[direction], buffer, offset, 0, done),
    explainErrno: kind === "usrbio" ? explainUsrbioErrno : undefined,
    nudge: () => queue.nudge(),
    stop: () => queue.stop(),
    join: () => queue.join(),
  };
}

function unavailableError(engine: string, cause: unknown, fileSystem = ""): StorageError {
  const call = messageOf(cause);
  const { errno } = cause as { errno?: number };
  const errnoName = errno ? describeErrno(errno).name : undefined;
  let reason = errnoName ? `${call} failed with ${errnoName}` : call;
  const known = hints.find(({ failure }) => failure.test(`${call} ${errnoName} ${fileSystem}`));
  if (known) reason += `; ${known.hint}`;
  const option = call.startsWith("dlopen") ? "usrbioLibrary" : "engine";
  return new StorageError("engine-unavailable", `the ${engine} engine cannot run: ${reason}`, {
    cause,
    option,
  });
}
