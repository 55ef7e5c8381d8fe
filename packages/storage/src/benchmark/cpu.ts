import { readdirSync, readFileSync } from "node:fs";

// /proc counts CPU time in hundredths of a second on every architecture.
const TICKS_PER_S = 100;

/** What this process has used so far. The last three are known on Linux only. */
export interface Usage {
  cpuS: number;
  threadCpuS: Map<string, number>;
  /** What it has had read from block devices. */
  deviceReadBytes?: number;
  /** What the whole machine has read from block devices. */
  machineReadBytes?: number;
}

export function readUsage(): Usage {
  const threadCpuS = new Map<string, number>();
  for (const thread of unless(() => readdirSync("/proc/self/task")) ?? []) {
    const stat = unless(() => readFileSync(`/proc/self/task/${thread}/stat`, "utf8"));
    const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ");
    if (fields) threadCpuS.set(thread, (Number(fields[11]) + Number(fields[12])) / TICKS_PER_S);
  }
  const read = unless(() => readFileSync("/proc/self/io", "utf8"))?.match(/^read_bytes: (\d+)/m)?.[1];
  const machineKiB = unless(() => readFileSync("/proc/vmstat", "utf8"))?.match(/^pgpgin (\d+)/m)?.[1];
  const { user, system } = process.cpuUsage();
  return {
    cpuS: (user + system) / 1e6,
    threadCpuS,
    deviceReadBytes: read === undefined ? undefined : Number(read),
    machineReadBytes: machineKiB === undefined ? undefined : 1024 * Number(machineKiB),
  };
}

export interface Spent {
  cpuS: number;
  busiestThreadS: number;
  deviceReadBytes?: number;
  machineReadBytes?: number;
}

export function spentSince(before: Usage): Spent {
  const now = readUsage();
  const threads = [...now.threadCpuS].map(
    ([thread, seconds]) => seconds - (before.threadCpuS.get(thread) ?? 0),
  );
  return {
    cpuS: now.cpuS - before.cpuS,
    busiestThreadS: Math.max(0, ...threads),
    deviceReadBytes: growth(before.deviceReadBytes, now.deviceReadBytes),
    machineReadBytes: growth(before.machineReadBytes, now.machineReadBytes),
  };
}

function growth(before: number | undefined, now: number | undefined): number | undefined {
  return before === undefined || now === undefined ? undefined : now - before;
}

function unless<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
