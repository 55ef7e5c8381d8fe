// Caches and NUMA nodes, as Linux lists them. `root` lets tests supply another machine's /proc and /sys.
import { join } from "node:path";
import { KIB, parseRanges, readTextIfPresent, sum } from "@llmkit/core";

export interface NumaNode {
  /** Those that this process may use. */
  cpus: number[];
  /** Free, or holding files that the kernel gives up on demand. */
  availableBytes: number;
}

/** The lines of a node's `meminfo` whose memory can be had: what is free, and what holds files. */
const AVAILABLE_KIB_LINES = / (?:MemFree|Active\(file\)|Inactive\(file\)):\s+(\d+)/g;

/** Undefined where there is no such node. */
export function describeNumaNode(node: number, root = "/"): NumaNode | undefined {
  const folder = join(root, `sys/devices/system/node/node${node}`);
  const cpuList = readTextIfPresent(join(folder, "cpulist"));
  if (cpuList === undefined) return undefined;
  const allowed = allowedCpus(root);
  const meminfo = readTextIfPresent(join(folder, "meminfo")) ?? "";
  const availableKib = [...meminfo.matchAll(AVAILABLE_KIB_LINES)].map((match) => Number(match[1]));
  return {
    cpus: (parseRanges(cpuList) ?? []).filter((cpu) => allowed.includes(cpu)),
    availableBytes: availableKib.length > 0 ? sum(availableKib) * KIB : Infinity,
  };
}

/** The level 2 and outer caches that these CPUs reach, each counted once. Undefined where they are not listed. */
export function cacheBytes(cpus?: readonly number[], root = "/"): number | undefined {
  const bytesByCache = new Map<string, number>();
  for (const cpu of cpus ?? allowedCpus(root)) {
    for (let index = 0; ; index++) {
      const folder = join(root, `sys/devices/system/cpu/cpu${cpu}/cache/index${index}`);
      const level = readTextIfPresent(join(folder, "level"));
      if (level === undefined) break;
      const sizeKib = readTextIfPresent(join(folder, "size"));
      if (Number(level) <= 1 || !sizeKib) continue;
      // Every CPU that shares a cache lists it, so its level and its sharers identify it.
      const sharers = readTextIfPresent(join(folder, "shared_cpu_list"));
      bytesByCache.set(`${level} ${sharers}`, Number.parseInt(sizeKib, 10) * KIB);
    }
  }
  return sum([...bytesByCache.values()]) || undefined;
}

function allowedCpus(root: string): number[] {
  const status = readTextIfPresent(join(root, "proc/self/status")) ?? "";
  return parseRanges(/^Cpus_allowed_list:\s*(\S+)/m.exec(status)?.[1] ?? "") ?? [];
}
