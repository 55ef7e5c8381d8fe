import { readdirSync } from "node:fs";
import { availableParallelism, cpus, release, totalmem } from "node:os";
import { readTextIfPresent } from "@llmkit/core";
import { type Gpu, listGpus } from "./gpus.js";
import { cpuQuota } from "./limits.js";

/** What can explain a difference between two runs. It leaves out host and user names, since results get shared. */
export interface Machine {
  cpu: string;
  cpuCount: number;
  cpuQuota?: number;
  numaNodes?: number;
  memoryBytes: number;
  hugePages?: string;
  gpus: Gpu[];
  platform: string;
  kernel: string;
  node: string;
}

export async function describeMachine(): Promise<Machine> {
  return {
    cpu: cpus()[0]?.model.trim() || "unknown",
    cpuCount: availableParallelism(),
    cpuQuota: cpuQuota(),
    numaNodes: countNumaNodes(),
    memoryBytes: totalmem(),
    hugePages: readTextIfPresent("/sys/kernel/mm/transparent_hugepage/enabled")?.match(/\[(\w+)\]/)?.[1],
    gpus: await listGpus(),
    platform: `${process.platform}-${process.arch}`,
    kernel: release(),
    node: process.versions.node,
  };
}

function countNumaNodes(): number | undefined {
  try {
    return readdirSync("/sys/devices/system/node").filter((name) => /^node\d+$/.test(name)).length;
  } catch {
    return undefined;
  }
}
