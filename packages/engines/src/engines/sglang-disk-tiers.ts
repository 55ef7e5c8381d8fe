// HiCache's storage backends in SGLang 1.0.1. The paths are under sglang/srt/mem_cache/.
import { MIB } from "@llmkit/core";
import type { DiskTier } from "../disk-tier.js";

/** The `--page-size` of SGLang's HiCache guides. */
const TOKENS_PER_PAGE = 64;

/** `HiCacheFile` in hicache_storage.py. Each rank has one thread that reads and one that writes. */
export const sglangFileTier: DiskTier = {
  tokensPerPage: TOKENS_PER_PAGE,
  jobs: 1,
  entries: 1,
  isBuffered: true,
  files: {
    // The key is followed by the model's name, the rank and the number of ranks.
    pathOf: (hash) => `${hash}_model_0_1.bin`,
    temporaryPathOf: (hash) => `.${hash.slice(0, 32)}.tmp`,
    checksExistence: true,
    // Pages are written by NumPy's `tofile`, which calls fallocate from this size on.
    preallocatesFromBytes: 16 * MIB,
  },
};

/** `HiCacheHF3FS` in storage/hf3fs/, with the default memory layout, `page_first`. */
export const sglangHf3fsTier: DiskTier = {
  tokensPerPage: TOKENS_PER_PAGE,
  splitsKeysAndValues: true,
  jobs: 16,
  entries: 8,
};
