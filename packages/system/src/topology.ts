// Caches and NUMA nodes, as Linux lists them. `root` lets tests supply another machine's /proc and /sys.
import { join } from "node:path";
import { parseRanges, readTextIfPresent } from "@llmkit/core";

export interface NumaNode {
  /** Those that this process may use. */
  cpus: number[];
  /** Free, or holding files that the kernel gives up on demand. */
  availableBytes: number;
}

/** Undefined where there is no such node. */
export function describeNumaNode(node: number, root = "/"): NumaNode | undefined {
  const read = (name: string) => readTextIfPresent(join(root, `sys/devices/system/node/node${node}`, name));
  const listed = read("cpulist");
  if (listed === undefined) return undefined;
  const allowed = allowedCpus(root);
  const sizes = [...(read("meminfo") ?? "").matchAll(/ (?:MemFree|(?:Ina|A)ctive\(file\)):\s+(\d+)/g)];
  return {
    cpus: (parseRanges(listed) ?? []).filter((cpu) => allowed.includes(cpu)),
    availableBytes: sizes.length > 0 ? sizes.reduce((sum, [, kib]) => sum + 1024 * Number(kib), 0) : Infinity,
  };
}

/** The level 2 and outer caches that these CPUs reach, each counted once. Undefined where they are not listed. */
export function cacheBytes(cpus?: readonly number[], root = "/"): number | undefined {
  const sizes = new Map<string, number>();
  for (const cpu of cpus ?? allowedCpus(root)) {
    for (let index = 0; ; index++) {
      const [level, size, sharers] = ["level", "size", "shared_cpu_list"].map((name) =>
        readTextIfPresent(join(root, `sys/devices/system/cpu/cpu${cpu}/cache/index${index}`, name)),
      );
      if (level === undefined) break;
      if (Number(level) > 1 && size) sizes.set(`${level} ${sharers}`, 1024 * Number.parseInt(size, 10));
    }
  }
  return [...sizes.values()].reduce((sum, bytes) => sum + bytes, 0) || undefined;
}

function allowedCpus(root: string): number[] {
  const status = readTextIfPresent(join(root, "proc/self/status")) ?? "";
  return parseRanges(/^Cpus_allowed_list:\s*(\S+)/m.exec(status)?.[1] ?? "") ?? [];
}
