// The file-system tier of vLLM 0.36's offloading connector, in vllm/v1/kv_offload/tiering/fs/.
import type { DiskTier } from "../disk-tier.js";

/** Follows `FileMapper`, which sorts files into two levels of folders by the first five digits of the hash. */
function pathOf(hash: string): string {
  return `model_r0/${hash.slice(0, 3)}/${hash.slice(3, 5)}_g0/${hash}.bin`;
}

/** 16 threads prefer reads and 16 prefer writes, and each takes the other kind when it has none of its own. */
export const vllmDiskTier: DiskTier = {
  tokensPerPage: 64,
  jobs: 32,
  entries: 1,
  sharesJobs: true,
  hasOneJobPerRequest: true,
  files: {
    pathOf,
    temporaryPathOf: (hash) => `${pathOf(hash)}_0.tmp`,
    checksExistence: true,
  },
};
