// Finds where a trial's reads came from. A file system can accept direct I/O and answer from memory all the
// same, so the bytes that were read are compared with those that the kernel counted as fetched from storage.
import type { PathTarget } from "../client/target.js";
import type { Trial } from "./trial.js";

/**
 * - `storage`: the I/O was direct, and the reads are known to have gone past this machine's caches.
 * - `fetched`: the I/O went through the page cache, and the reads are known to have been fetched from the storage.
 * - `memory`: a cache on this machine is known to have answered, or the files live in memory.
 * - `buffered`: the I/O went through the page cache, which may have answered some reads.
 * - `unknown`: the I/O was direct, and nothing shows whether the file system honoured that.
 */
export type ReadSource = "storage" | "fetched" | "memory" | "buffered" | "unknown";

/** Below this share of reads reaching the storage, a cache set their speed. */
const MIN_STORAGE_SHARE = 0.9;

/**
 * Gives undefined for direct I/O with no timed read, which leaves nothing to go by. `dropsWhatItReads` says
 * that each page is dropped from the page cache after it is read.
 */
export function readSourceOf(
  trial: Trial,
  target: PathTarget,
  dropsWhatItReads = false,
): ReadSource | undefined {
  const { bypassesPageCache: isDirect, engine } = trial.backend.client.info;
  if (target.inMemory) return "memory";
  // USRBIO hands each request to the 3FS daemon, and never enters the kernel's file system.
  if (engine === "usrbio") return "storage";
  const reading = trial.phases.find(({ totals }) => totals.read.pages > 0);
  if (!reading) return isDirect ? undefined : "buffered";

  const coversReads = (countedBytes: number | undefined): boolean | undefined =>
    countedBytes === undefined ? undefined : countedBytes >= MIN_STORAGE_SHARE * reading.totals.read.bytes;
  const reached = reachedStorage(
    target,
    coversReads(reading.usage?.processReadBytes),
    coversReads(reading.usage?.machineReadBytes),
  );
  if (reached === false) return "memory";
  if (!isDirect) return reached && dropsWhatItReads ? "fetched" : "buffered";
  return reached ? "storage" : "unknown";
}

/**
 * Judges whether the reads reached the storage, from whether the process's counter and the machine's cover them.
 * In the arguments and in the answer, undefined means that there is no evidence either way.
 */
function reachedStorage(
  { mount, device }: PathTarget,
  byProcess?: boolean,
  byMachine?: boolean,
): boolean | undefined {
  const type = mount?.type ?? "";
  // Some versions of ZFS charge the process for hits in their own cache, and others charge it nothing. FUSE's
  // reads are charged to its daemon. Both lie on this machine's disks, so idle disks prove a cache.
  if (type === "zfs" || type === "fuseblk") {
    if (!byMachine) return byMachine;
    return byProcess ? true : undefined;
  }
  // An overlay may lie on ZFS, so both counters must cover the reads.
  if (type === "overlay") return byProcess && byMachine;
  // Persistent memory is read with no request that could be counted.
  const isDax = mount?.options.some((option) => /^dax(=always)?$/.test(option));
  if ((device && !isDax) || type === "btrfs") return byProcess;
  // NFS charges the process for what it fetches. Where a file system charges nothing, that proves nothing.
  return byProcess ? true : undefined;
}
