import { availableParallelism, totalmem } from "node:os";
import { join } from "node:path";
import { KIB, minOf, readTextIfPresent } from "@llmkit/core";

// The CPU time and the memory that this process may use, under cgroups of version 1 or 2.
// Each function takes the file system's root, so that tests can supply another machine's /proc and /sys.

/** The CPUs' worth of time that cgroups allow this process, if they limit it. */
export function cpuQuota(root = "/"): number | undefined {
  const quotas = cgroupFolders(root, "cpu").map((folder) => {
    const [quota, period] = readTextIfPresent(join(folder, "cpu.max"))?.split(" ") ?? [
      readTextIfPresent(join(folder, "cpu.cfs_quota_us")),
      readTextIfPresent(join(folder, "cpu.cfs_period_us")),
    ];
    return Number(quota) / Number(period);
  });
  const limits = quotas.filter((quota) => quota > 0);
  return limits.length > 0 ? Math.min(...limits) : undefined;
}

/** How many busy threads can run without being throttled: the affinity mask, capped by the quota. */
export function usableCpus(root = "/"): number {
  return Math.max(1, Math.min(availableParallelism(), Math.floor(cpuQuota(root) ?? Infinity)));
}

/** The bytes this process can still allocate before it swaps or is killed. Total memory where that is unknown. */
export function availableMemory(root = "/"): number {
  const machineBytes = readNumberField(join(root, "proc/meminfo"), "MemAvailable:") * KIB;
  const headrooms = cgroupFolders(root, "memory").map(memoryHeadroom);
  const knownLimits = [totalmem(), machineBytes, ...headrooms].filter(Number.isFinite);
  return Math.max(0, minOf(knownLimits));
}

/** The bytes left under one cgroup's memory limit, or NaN if it has none. */
function memoryHeadroom(folder: string): number {
  const read = (fileInV2: string, fileInV1: string): number =>
    Number(readTextIfPresent(join(folder, fileInV2)) ?? readTextIfPresent(join(folder, fileInV1)));
  const limitBytes = read("memory.max", "memory.limit_in_bytes");
  const usedBytes = read("memory.current", "memory.usage_in_bytes");

  // The page cache counts as used, but is given up on demand. Version 1 has the children's share under `total_`.
  const stat = join(folder, "memory.stat");
  const readStat = (name: string): number =>
    readNumberField(stat, `total_${name}`) || readNumberField(stat, name) || 0;
  const cacheBytes = readStat("active_file") + readStat("inactive_file");
  return limitBytes - usedBytes + cacheBytes;
}

/** This process's cgroup and its ancestors, any of which may set the limit. Both cgroup versions. */
function cgroupFolders(root: string, controller: string): string[] {
  const lines = readTextIfPresent(join(root, "proc/self/cgroup"))?.split("\n") ?? [];
  return lines.flatMap((line) => {
    const [, controllers, path] = /^\d+:([^:]*):(.*)$/.exec(line) ?? [];
    if (path === undefined || (controllers !== "" && !controllers.split(",").includes(controller))) return [];
    const mount = join(root, "sys/fs/cgroup", controllers === "" ? "" : controller);
    const steps = path.split("/").filter(Boolean);
    return [mount, ...steps.map((_, i) => join(mount, ...steps.slice(0, i + 1)))];
  });
}

/** The number after `name` at the start of a line, or NaN. */
function readNumberField(file: string, name: string): number {
  return Number(new RegExp(`^${name}\\s+(\\d+)`, "m").exec(readTextIfPresent(file) ?? "")?.[1]);
}
