// What the usrbio engine knows of 3FS: its shared memory, its errors and how long it may take to answer.
import { statfs } from "node:fs/promises";
import { constants } from "node:os";
import { formatBytes, KIB } from "@llmkit/core";
import { StorageError } from "../error.js";

/** The type of a 3FS mount. */
export const HF3FS = "fuse.hf3fs";
export const SHARED_MEMORY = "/dev/shm";
/**
 * While a storage node fails over, 3FS retries for a minute and waits up to 30 s for each try, by the defaults of
 * `[storage.retry]` in its hf3fs_fuse_main.toml.
 */
export const HF3FS_TIMEOUT_MS = 120_000;

/** As `kRingPlacesPerEntry` in native/usrbio.cc. */
const RING_PLACES_PER_ENTRY = 64;
/** A place has a request's arguments, its submission and its result, as `bytesRequired` in 3FS's IoRing.h counts. */
const RING_PLACE_BYTES = 88;
const RING_HEADER_BYTES = 8 * KIB;
const RINGS_PER_JOB = 2;

/** Node has no constant for this errno. */
const LINUX_EREMOTEIO = 121;
/** 3FS gives these errnos a meaning of its own, in `toErrno` of its StatusCode.cc. */
const requestFailures: Record<number, string> = {
  [constants.errno.EACCES]:
    "the 3FS daemon could not register this process's buffer for RDMA (EACCES); " +
    "check its log, and its limit on locked memory",
  [LINUX_EREMOTEIO]: "the 3FS daemon could not reach a storage or metadata server (EREMOTEIO)",
};

/** Says what a request's negative errno means on 3FS, where that is not its usual meaning. */
export function explainUsrbioErrno(errno: number): string | undefined {
  return requestFailures[-errno];
}

/** The shared memory that an engine's rings take. */
export function ringBytes(jobs: number, entries: number): number {
  return jobs * RINGS_PER_JOB * (RING_HEADER_BYTES + entries * RING_PLACES_PER_ENTRY * RING_PLACE_BYTES);
}

/** 3FS's buffers are files in /dev/shm, and touching one that does not fit kills the process with SIGBUS. */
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
