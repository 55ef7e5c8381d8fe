import { execFile } from "node:child_process";
import { isAlive } from "./process/table.js";

/** What the driver and a display may gain or lose by themselves. */
const SLACK_MIB = 256;
const QUERY_LIMIT_MS = 10_000;

/** Whether the GPU memory of a server with these process ids is free again. */
export type GpuMemoryCheck = (pids: ReadonlySet<number>) => Promise<boolean>;

interface Usage {
  /** In use, less what belongs to other processes that we can see. */
  unexplainedMib: number;
  listsOurs: boolean;
}

/** Notes the memory in use before a start. Where nvidia-smi is absent or fails, there is nothing to wait for. */
export async function watchGpuMemory(signal?: AbortSignal): Promise<GpuMemoryCheck> {
  const before = await readUsage(new Set(), signal);
  return async (pids) => {
    const now = before && (await readUsage(pids));
    if (!before || !now) return true;
    // Both are needed: a container sees no process ids of its own, and unified memory has no total.
    return !now.listsOurs && now.unexplainedMib <= before.unexplainedMib + SLACK_MIB;
  };
}

async function readUsage(ours: ReadonlySet<number>, signal?: AbortSignal): Promise<Usage | undefined> {
  const [gpus, processes = []] = await Promise.all([
    query("--query-gpu=memory.used", signal),
    query("--query-compute-apps=pid,used_memory", signal),
  ]);
  if (!gpus) return undefined;
  const total = gpus.reduce((sum, [mib]) => sum + mib, 0);
  const others = processes.filter(([pid]) => pid > 0 && !ours.has(pid) && isAlive(pid));
  return {
    unexplainedMib: Math.max(0, total - others.reduce((sum, [, mib = 0]) => sum + mib, 0)),
    listsOurs: processes.some(([pid]) => ours.has(pid)),
  };
}

/** Rows of numbers, with 0 for `[N/A]`. */
function query(fields: string, signal?: AbortSignal): Promise<number[][] | undefined> {
  return new Promise((resolve) => {
    // Node never removes its listener from the signal of a program that is missing.
    const own = signal && AbortSignal.any([signal]);
    const options = { signal: own, timeout: QUERY_LIMIT_MS, killSignal: "SIGKILL" } as const;
    // A wedged driver leaves nvidia-smi unkillable, and then the callback never comes.
    const timer = setTimeout(resolve, QUERY_LIMIT_MS, undefined);
    execFile("nvidia-smi", [fields, "--format=csv,noheader,nounits"], options, (error, stdout) => {
      clearTimeout(timer);
      const rows = stdout.split("\n").filter((row) => row.trim());
      resolve(error ? undefined : rows.map((row) => row.split(",").map((cell) => Number(cell) || 0)));
    });
  });
}
