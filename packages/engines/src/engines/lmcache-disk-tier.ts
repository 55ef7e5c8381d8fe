// LMCache 0.5.7's local disk: `LocalDiskBackend` in lmcache/inprocess/v1/storage_backend/local_disk_backend.py.
import type { DiskTier } from "../disk-tier.js";

/** It has one pool of 4 threads that read, and one that write. It looks pages up in memory, and writes them in place. */
export const lmcacheDiskTier: DiskTier = {
  tokensPerPage: 256,
  jobs: 1,
  entries: 4,
  isBuffered: true,
  files: {
    // The name holds the model, the number of ranks, the rank, a 64-bit hash and the data type.
    pathOf: (hash) => `model@1@0@${hash.slice(0, 16)}@bfloat16.pt`,
    checksExistence: false,
  },
};
