// Finds where a trial's reads came from. A file system can accept direct I/O and answer from memory all the
// same, so the bytes that were read are compared with those that the kernel counted as fetched from storage.
import type { Target } from "../client/target.js";
import type { Trial } from "./trial.js";

/**
 * - `storage`: the I/O was direct, and the reads are known to have gone past this machine's caches.
 * - `memory`: a cache on this machine is known to have answered, or the files live in memory.
 * - `buffered`: the I/O went through the page cache, which may have answered some reads.
 * - `unknown`: the I/O was direct, and nothing shows whether the file system honoured that.
 */
export type ReadSource = "storage" | "memory" | "buffered" | "unknown";

/** Below this share of reads reaching the storage, a cache set their speed. */
const STORAGE_SHARE = 0.9;

/** Undefined for direct I/O with no timed read, which leaves nothing to go by. */
export function readSourceOf(trial: Trial, target: Target): ReadSource | undefined {
  const { bypassesPageCache: isDirect, engine } = trial.medium.client.info;
  if (target.inMemory) return "memory";
  // USRBIO hands each request to the 3FS daemon, and never enters the kernel's file system.
  if (engine === "usrbio") return "storage";
  const reading = trial.phases.find(({ flows }) => flows.read.pages > 0);
  if (!reading) return isDirect ? undefined : "buffered";

  const covers = (counted: number | undefined): boolean | undefined =>
    counted === undefined ? undefined : counted >= STORAGE_SHARE * reading.flows.read.bytes;
  const reached = reachedStorage(
    target,
    covers(reading.spent?.deviceReadBytes),
    covers(reading.spent?.machineReadBytes),
  );
  if (reached === false) return "memory";
  if (!isDirect) return "buffered";
  return reached ? "storage" : "unknown";
}

/** Each flag says whether that counter covers the reads. Undefined is no evidence either way. */
function reachedStorage(
  { mount, device }: Target,
  byProcess?: boolean,
  byMachine?: boolean,
): boolean | undefined {
  const type = mount?.type ?? "";
  // Some versions of ZFS charge the process for hits in their own cache, and others charge it nothing. FUSE's
  // reads are charged to its daemon. Both lie on this machine's disks, so idle disks prove a cache.
  if (type === "zfs" || type === "fuseblk") return byMachine && (byProcess || undefined);
  // An overlay may lie on ZFS.
  if (type === "overlay") return byProcess && byMachine;
  // Persistent memory is read with no request that could be counted.
  const isDax = mount?.options.some((option) => /^dax(=always)?$/.test(option));
  if ((device && !isDax) || type === "btrfs") return byProcess;
  // NFS charges the process for what it fetches. Where a file system charges nothing, that proves nothing.
  return byProcess || undefined;
}
