// The disk tiers that the storage benchmark can imitate.
import type { DiskTier } from "./disk-tier.js";
import { lmcacheDiskTier } from "./engines/lmcache-disk-tier.js";
import { sglangFileTier, sglangHf3fsTier } from "./engines/sglang-disk-tiers.js";
import { vllmDiskTier } from "./engines/vllm-disk-tier.js";

export type DiskTierName = "sglang-file" | "sglang-hf3fs" | "lmcache" | "vllm";

export const diskTiers: Readonly<Record<DiskTierName, DiskTier>> = {
  "sglang-file": sglangFileTier,
  "sglang-hf3fs": sglangHf3fsTier,
  lmcache: lmcacheDiskTier,
  vllm: vllmDiskTier,
};

export const diskTierNames = Object.keys(diskTiers) as readonly DiskTierName[];
