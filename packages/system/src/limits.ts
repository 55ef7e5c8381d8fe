import { availableParallelism, totalmem } from "node:os";
import { join } from "node:path";
import { readTextIfPresent } from "@llmkit/core";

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
  const machine = field(join(root, "proc/meminfo"), "MemAvailable:") * 1024;
  const headrooms = cgroupFolders(root, "memory").map((folder) => {
    const read = (v2: string, v1: string): number =>
      Number(readTextIfPresent(join(folder, v2)) ?? readTextIfPresent(join(folder, v1)));
    const stat = join(folder, "memory.stat");
    // The page cache counts as used, but is given up on demand.
    const cache = ["active_file", "inactive_file"].reduce(
      (bytes, name) => bytes + (field(stat, `total_${name}`) || field(stat, name) || 0),
      0,
    );
    return (
      read("memory.max", "memory.limit_in_bytes") - read("memory.current", "memory.usage_in_bytes") + cache
    );
  });
  return Math.max(0, Math.min(...[totalmem(), machine, ...headrooms].filter(Number.isFinite)));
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

function field(file: string, name: string): number {
  return Number(new RegExp(`^${name}\\s+(\\d+)`, "m").exec(readTextIfPresent(file) ?? "")?.[1]);
}
