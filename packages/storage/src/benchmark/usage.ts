// Reads the kernel's counters of CPU time and of bytes fetched from storage. All but the total CPU time need Linux.
import { readdirSync } from "node:fs";
import { KIB, readTextIfPresent } from "@llmkit/core";

/** /proc counts CPU time in hundredths of a second on every architecture. */
const TICKS_PER_S = 100;
/** The places of `utime` and `stime` in a thread's stat file, among the fields that follow its name. */
const USER_TIME_FIELD = 11;
const SYSTEM_TIME_FIELD = 12;

/** Totals since the process, or the machine, started. */
export interface UsageCounters {
  cpuS: number;
  /** By thread id. */
  threadCpuS: Map<string, number>;
  processReadBytes?: number;
  machineReadBytes?: number;
}

/** What was used between two readings of the counters. */
export interface Usage {
  cpuS: number;
  busiestThreadS: number;
  /** The bytes that storage fetched for this process, as opposed to those that a cache supplied. */
  processReadBytes?: number;
  /** The bytes that the whole machine read from block devices. */
  machineReadBytes?: number;
}

export function readUsageCounters(): UsageCounters {
  const threadCpuS = readThreadTimes();
  const processReadBytes = readCounter("/proc/self/io", /^read_bytes: (\d+)/m);
  const machineReadKib = readCounter("/proc/vmstat", /^pgpgin (\d+)/m);
  const { user, system } = process.cpuUsage();
  return {
    cpuS: (user + system) / 1e6,
    threadCpuS,
    processReadBytes,
    machineReadBytes: machineReadKib === undefined ? undefined : machineReadKib * KIB,
  };
}

export function usageSince(before: UsageCounters): Usage {
  const now = readUsageCounters();
  let busiestThreadS = 0;
  for (const [thread, cpuS] of now.threadCpuS) {
    busiestThreadS = Math.max(busiestThreadS, cpuS - (before.threadCpuS.get(thread) ?? 0));
  }
  return {
    cpuS: now.cpuS - before.cpuS,
    busiestThreadS,
    processReadBytes: growth(before.processReadBytes, now.processReadBytes),
    machineReadBytes: growth(before.machineReadBytes, now.machineReadBytes),
  };
}

function readThreadTimes(): Map<string, number> {
  const times = new Map<string, number>();
  for (const thread of listThreads()) {
    const stat = readTextIfPresent(`/proc/self/task/${thread}/stat`);
    // The thread may have ended since it was listed.
    if (stat === undefined) continue;
    // The thread's name is in parentheses, and may itself hold spaces and parentheses.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const ticks = Number(fields[USER_TIME_FIELD]) + Number(fields[SYSTEM_TIME_FIELD]);
    times.set(thread, ticks / TICKS_PER_S);
  }
  return times;
}

function listThreads(): string[] {
  try {
    return readdirSync("/proc/self/task");
  } catch {
    return [];
  }
}

function readCounter(path: string, pattern: RegExp): number | undefined {
  const digits = readTextIfPresent(path)?.match(pattern)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

function growth(before: number | undefined, now: number | undefined): number | undefined {
  return before === undefined || now === undefined ? undefined : now - before;
}
