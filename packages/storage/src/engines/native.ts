import { statfs } from "node:fs/promises";
import { formatBytes, messageOf } from "@llmkit/core";
import { StorageError } from "../error.js";
import { describeErrno } from "../explain.js";
import { findAddon, ops } from "./addon.js";
import type { Engine } from "./engine.js";
import { NativeQueue, type Workers } from "./native-queue.js";

const SHARED_MEMORY = "/dev/shm";

// What a refusal most often means, by the call and the errno.
const hints: [RegExp, string][] = [
  [/^io_uring.* EPERM/, "a container's seccomp profile or the sysctl kernel.io_uring_disabled forbids it"],
  [/^io_uring.* ENOSYS/, "it needs Linux 5.6 or later, and a sandbox that allows it"],
  [/^io_uring.* ENOMEM/, "raise `ulimit -l`, or use fewer entries"],
  [/^pthread_create/, "the limit on threads is reached; use fewer entries or jobs"],
  [/^dlopen/, "put 3FS's libhf3fs_api_shared.so on LD_LIBRARY_PATH, or name its file"],
  [/^hf3fs_(extract_mount_point ENODEV|reg_fd EBADF)/, "the path is not on a 3FS mount"],
  [
    /^hf3fs_io.create.* EINVAL/,
    `the 3FS daemon must see this process's ${SHARED_MEMORY}; in a container, share it`,
  ],
  [/^hf3fs_io.create.* ENOENT/, "the mount has no 3fs-virt folder; in a container, mount that too"],
  [/^hf3fs_io.create.* E(IO|NOMEM|NOSPC)/, `${SHARED_MEMORY} may be full`],
];

/** Throws `engine-unavailable` with the cause, where the addon or the system refuses. */
export async function startNativeEngine(workers: Workers): Promise<Engine> {
  const { kind } = workers;
  const { addon, problem } = findAddon();
  if (!addon) throw refusal(kind, problem);
  const queue = new NativeQueue(addon);
  await queue.start(workers).catch(async (cause) => {
    queue.stop();
    await queue.join();
    throw refusal(kind, cause);
  });
  return {
    async allocate(bytes) {
      if (kind !== "usrbio") return queue.allocate(bytes);
      await checkSharedMemory(bytes);
      return queue.allocate(bytes).catch((cause) => Promise.reject(refusal(kind, cause)));
    },
    submit: (direction, offset, buffer, done) => queue.add(ops[direction], buffer, offset, 0, done),
    nudge: () => queue.nudge(),
    stop: () => queue.stop(),
    join: () => queue.join(),
  };
}

/** 3FS's buffers are files there, and touching one that does not fit kills the process with SIGBUS. */
export async function checkSharedMemory(bytes: number): Promise<void> {
  const free = await freeSharedMemory();
  if (bytes <= free) return;
  const sizes = `need ${formatBytes(bytes)} in ${SHARED_MEMORY}, which has ${formatBytes(free)} free`;
  const message = `usrbio's buffers ${sizes}; enlarge it, as with Docker's --shm-size, or use fewer pages`;
  throw new StorageError("insufficient-memory", message, { option: "entries" });
}

export function freeSharedMemory(): Promise<number> {
  return statfs(SHARED_MEMORY).then(
    ({ bavail, bsize }) => bavail * bsize,
    () => 0,
  );
}

function refusal(engine: string, cause: unknown): StorageError {
  const call = messageOf(cause);
  const { errno } = cause as { errno?: number };
  const described = errno ? describeErrno(errno) : undefined;
  const hint = hints.find(([pattern]) => pattern.test(`${call} ${described?.name}`))?.[1];
  const reason = [described ? `${call} failed with ${described.name}` : call, hint]
    .filter(Boolean)
    .join("; ");
  const option = call.startsWith("dlopen") ? "usrbioLibrary" : "engine";
  return new StorageError("engine-unavailable", `the ${engine} engine cannot run: ${reason}`, {
    cause,
    option,
  });
}
