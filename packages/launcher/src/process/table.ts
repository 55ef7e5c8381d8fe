// Reads the system's table of processes.
import { readdirSync, readFileSync } from "node:fs";
import { codeOf } from "@llmkit/core";

// Positions in /proc/PID/stat, counted from the field after the name. See proc(5).
const STAT_FIELD = { state: 0, parent: 1, session: 3, threads: 17, startTime: 19 };
/** The states of a zombie and of a dead process. */
const ENDED_STATES = "ZX";

export interface ProcessEntry {
  pid: number;
  parent: number;
  session: number;
  /** In clock ticks since boot. With `pid`, it names one process for good. */
  startedAt: number;
  /** It has ended and only waits for its parent to notice. */
  ended: boolean;
}

/** Every process, or `undefined` on a system without Linux's /proc. */
export function listProcesses(): ProcessEntry[] | undefined {
  if (!readProcess(process.pid)) return undefined;
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) => readProcess(Number(pid)) ?? []);
}

export function readProcess(pid: number): ProcessEntry | undefined {
  const stat = readProc(`${pid}/stat`);
  if (!stat) return undefined;
  // The name before these fields may hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return {
    pid,
    parent: Number(fields[STAT_FIELD.parent]),
    session: Number(fields[STAT_FIELD.session]),
    startedAt: Number(fields[STAT_FIELD.startTime]),
    // The main thread shows as a zombie while the others still hold memory and sockets.
    ended: ENDED_STATES.includes(fields[STAT_FIELD.state]) && Number(fields[STAT_FIELD.threads]) <= 1,
  };
}

export function hasVariable(pid: number, name: string): boolean {
  return readProc(`${pid}/environ`).includes(`${name}=`);
}

/** How many processes the kernel has killed for lack of memory, in any cgroup. */
export function countOomKills(): number {
  return Number(/^oom_kill (\d+)$/m.exec(readProc("vmstat"))?.[1] ?? 0);
}

/** A negative id names a process group. */
export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "latin1");
  } catch {
    return "";
  }
}
