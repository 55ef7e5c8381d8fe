// Tells when a stopped server's GPU memory is free again, which the driver may take seconds over.

import { execFile } from "node:child_process";
import { sum } from "@llmkit/core";
import { findVisibleGpus } from "@llmkit/system";
import type { LaunchSettings } from "./options.js";
import { isAlive } from "./process/table.js";

/** What the driver and a display may gain or lose by themselves. */
const SLACK_MIB = 256;
const QUERY_LIMIT_MS = 10_000;

/** Whether the GPU memory of a server with these process ids is free again. */
export type GpuMemoryCheck = (pids: ReadonlySet<number>) => Promise<boolean>;

interface MemoryUsage {
  /** The memory in use on the server's GPUs, less what belongs to other processes that we can see. */
  unexplainedMib: number;
  /** Whether nvidia-smi still lists one of the server's processes. */
  listsServer: boolean;
}

/** Notes the memory in use before a start. Where nvidia-smi is absent or fails, there is nothing to wait for. */
export async function watchGpuMemory({ env, gpuCount, signal }: LaunchSettings): Promise<GpuMemoryCheck> {
  // A container cannot see its neighbours' processes, so what they take on other GPUs must not be counted at all.
  const gpus = (await findVisibleGpus(env)).slice(0, gpuCount);
  const indexes = gpus.map(({ index }) => index);
  const before = indexes.length > 0 && (await readUsage(indexes, new Set(), signal));
  return async (pids) => {
    if (!before) return true;
    const now = await readUsage(indexes, pids);
    if (!now) return true;
    // Both tests are needed: a container sees no process ids of its own, and unified memory has no total.
    return !now.listsServer && now.unexplainedMib <= before.unexplainedMib + SLACK_MIB;
  };
}

async function readUsage(
  indexes: number[],
  serverPids: ReadonlySet<number>,
  signal?: AbortSignal,
): Promise<MemoryUsage | undefined> {
  const [gpus, processes = []] = await Promise.all([
    query("--query-gpu=memory.used", indexes, signal),
    query("--query-compute-apps=pid,used_memory", indexes, signal),
  ]);
  if (!gpus) return undefined;
  const usedMib = sum(gpus.map(([mib]) => mib));
  const others = processes.filter(([pid]) => pid > 0 && !serverPids.has(pid) && isAlive(pid));
  const othersMib = sum(others.map(([, mib]) => mib));
  return {
    unexplainedMib: Math.max(0, usedMib - othersMib),
    listsServer: processes.some(([pid]) => serverPids.has(pid)),
  };
}

/** Asks nvidia-smi for rows of numbers, in which `[N/A]` becomes 0. Undefined if it fails. */
function query(fields: string, indexes: number[], signal?: AbortSignal): Promise<number[][] | undefined> {
  return new Promise((resolve) => {
    // Node never removes its listener from the signal of a program that is missing, so it gets one of its own.
    const ownSignal = signal && AbortSignal.any([signal]);
    const options = { signal: ownSignal, timeout: QUERY_LIMIT_MS, killSignal: "SIGKILL" } as const;
    // A wedged driver leaves nvidia-smi unkillable, and then the callback never comes.
    const timer = setTimeout(resolve, QUERY_LIMIT_MS, undefined);
    const args = [fields, `--id=${indexes.join()}`, "--format=csv,noheader,nounits"];
    execFile("nvidia-smi", args, options, (error, stdout) => {
      clearTimeout(timer);
      resolve(error ? undefined : parseRows(stdout));
    });
  });
}

function parseRows(csv: string): number[][] {
  const rows = csv.split("\n").filter((row) => row.trim());
  return rows.map((row) => row.split(",").map((cell) => Number(cell) || 0));
}
