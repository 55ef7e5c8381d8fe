// One rank's part of a run. Amounts that were given are the whole run's, and are split; the defaults are each rank's.
import { type RankInfo, rankPath } from "@llmkit/ranks";
import { inspect, type Target } from "../client/target.js";
import { badOption } from "../limits.js";
import type { Settings } from "./settings.js";

export function ownJobs(numjobs: number, { size }: RankInfo): number {
  if (numjobs % size === 0) return numjobs / size;
  throw badOption("numjobs", `must be a multiple of the ${size} ranks, got ${numjobs}`);
}

/** Where this process writes, and how many ranks, itself included, may draw on the same free space. */
export async function ownTarget({
  path,
  timeoutMs,
  rankInfo,
}: Settings): Promise<{ target: Target; sharers: number }> {
  if (rankInfo && path.includes("{rank}"))
    return { target: await inspect(rankPath(path, rankInfo.rank), timeoutMs), sharers: 1 };
  const target = await inspect(path, timeoutMs);
  if (!rankInfo) return { target, sharers: 1 };
  const isLocal = target.device !== undefined || target.inMemory || hidesDevice(target);
  const sharers = isLocal ? rankInfo.localSize : rankInfo.size;
  if (target.kind === "new")
    return { target: await inspect(rankPath(path, rankInfo.rank), timeoutMs), sharers };
  if (target.kind === "folder" || sharers === 1) return { target, sharers };
  throw badOption(
    "path",
    `is one ${target.kind}, which ${sharers} ranks would all write; name a folder, or put {rank} in it`,
  );
}

/** An overlay may also turn out to lie on memory. */
function hidesDevice({ mount }: Target): boolean {
  return /^(overlay|btrfs|zfs)$/.test(mount?.type ?? "");
}
