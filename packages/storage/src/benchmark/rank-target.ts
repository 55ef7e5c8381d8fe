// Finds where one rank of several writes, so that no two ranks write the same file.
import { rankPath } from "@llmkit/ranks";
import { inspectTarget, type PathTarget } from "../client/target.js";
import { StorageError } from "../error.js";
import type { StorageSettings } from "./settings.js";

/** These file systems lie on this host's own storage, though Linux names no block device for them. */
const LOCAL_WITHOUT_DEVICE = ["overlay", "btrfs", "zfs"];

interface RankTarget {
  target: PathTarget;
  /** The number of ranks, this one included, that may draw on the same free space. */
  sharers: number;
}

export async function targetOfRank({ path, timeoutMs, rankInfo }: StorageSettings): Promise<RankTarget> {
  if (!rankInfo) return { target: await inspectTarget(path, timeoutMs), sharers: 1 };
  const ownPath = rankPath(path, rankInfo.rank);
  if (path.includes("{rank}")) return { target: await inspectTarget(ownPath, timeoutMs), sharers: 1 };

  const target = await inspectTarget(path, timeoutMs);
  const sharers = isLocal(target) ? rankInfo.localSize : rankInfo.size;
  if (target.kind === "new") return { target: await inspectTarget(ownPath, timeoutMs), sharers };
  if (target.kind === "folder" || sharers === 1) return { target, sharers };
  throw StorageError.invalidOption(
    "path",
    `is one ${target.kind}, which ${sharers} ranks would all write; name a folder, or put {rank} in it`,
  );
}

function isLocal({ device, inMemory, mount }: PathTarget): boolean {
  return device !== undefined || inMemory || LOCAL_WITHOUT_DEVICE.includes(mount?.type ?? "");
}
