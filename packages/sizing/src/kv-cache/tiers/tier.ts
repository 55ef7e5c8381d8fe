// Describes the tiers under a deployment: what each holds, and how fast it is.
import { kvBytesFor } from "@llmkit/model";
import type { KvTierName, MeasuredDisk } from "@llmkit/results";
import type { EngineReplica } from "../../replica.js";

export const MS_PER_S = 1000;

export interface Tier {
  name: KvTierName;
  /** Over all the replicas. */
  capacityBytes: number;
  capacityTokens: number;
  /** How many ranks' worth of a token's KV the tier keeps. */
  rankCopies: number;
  /** Absent for the GPUs' own pool, from which nothing has to be loaded. */
  link?: TierLink;
}

export interface TierLink {
  /** The time to bring this much of each rank's KV to its GPU, when nothing else is moving. */
  loadMs(rankBytes: number): number;
  /** The share of the time that the tier is busy at these rates, which are those of the whole deployment. */
  busyShare(readBytesPerS: number, writeBytesPerS: number): number;
}

export interface Deployment {
  replica: EngineReplica;
  replicas: number;
  /** Of one GPU. It is Infinity where the GPU's memory is the host's. */
  hostBytesPerS: number;
}

export function gpuTier({ replica, replicas }: Pick<Deployment, "replica" | "replicas">): Tier {
  const { memory, gpus, tensorParallel } = replica.placement;
  return tierOf(replica, "gpu", Math.floor(replicas * gpus * memory.kvBytes), tensorParallel);
}

export function hostTier({ replica, replicas, hostBytesPerS }: Deployment, capacityBytes: number): Tier {
  const { gpus, tensorParallel } = replica.placement;
  const rankCopies = rankCopiesIn("host", replica);
  const allLinksBytesPerS = replicas * gpus * hostBytesPerS;
  const link: TierLink = {
    loadMs: (rankBytes) => (MS_PER_S * rankBytes) / hostBytesPerS,
    // Every rank reads a copy that they share, and PCIe carries both directions at once.
    busyShare: (read, write) => Math.max((read * tensorParallel) / rankCopies, write) / allLinksBytesPerS,
  };
  return { ...tierOf(replica, "host", capacityBytes, rankCopies), link };
}

export function diskTier(
  { replica, hostBytesPerS }: Deployment,
  { readBytesPerS, writeBytesPerS, readLatencyMs = 0 }: MeasuredDisk,
  { disks, capacityBytes }: { disks: number; capacityBytes: number },
): Tier {
  const rankCopies = rankCopiesIn("disk", replica);
  const link: TierLink = {
    // The pages are spread over the disks. They go to host memory first, and from there to the GPUs.
    loadMs(rankBytes) {
      const readMs = (MS_PER_S * rankBytes * rankCopies) / (disks * readBytesPerS);
      return Math.max(readLatencyMs, readMs) + (MS_PER_S * rankBytes) / hostBytesPerS;
    },
    busyShare: (read, write) => (read / readBytesPerS + write / writeBytesPerS) / disks,
  };
  return { ...tierOf(replica, "disk", capacityBytes, rankCopies), link };
}

/** Ranks that split the heads each store their own part. Ranks that all have the same MLA cache may store it once. */
export function rankCopiesIn(name: "host" | "disk", { placement, engine }: EngineReplica): number {
  const isSameOnEveryRank = placement.shape.attention.every(
    ({ kind }) => kind !== "gqa" && kind !== "linear",
  );
  return isSameOnEveryRank && engine.oneLatentCopyIn?.includes(name) ? 1 : placement.tensorParallel;
}

/** The bytes that one rank needs for the `tokens` of a prefix that are followed by `laterTokens` more of it. */
export function restoredRankBytes({ placement }: EngineReplica, tokens: number, laterTokens = 0): number {
  // A sliding layer needs only the window at the prefix's end, and a linear layer only its state there.
  return kvBytesFor(placement.cache, tokens + laterTokens) - kvBytesFor(placement.cache, laterTokens);
}

function tierOf(replica: EngineReplica, name: KvTierName, capacityBytes: number, rankCopies: number): Tier {
  const capacityTokens = Math.floor(capacityBytes / (rankCopies * replica.placement.cache.bytesPerToken));
  return { name, capacityBytes, capacityTokens, rankCopies };
}
