// Checks that bench-storage needs no more memory than its pages in flight plus a fixed overhead, and that a store
// holds ten million keys. It reads /proc, so it runs on Linux only.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { formatBytes, KIB, MIB, maxOf, sum } from "@llmkit/core";
import type { Comparison } from "../interleave.js";
import { checkPeak, watchMemory } from "../resident.js";
import { benchStorage, inScratchFolder } from "./programs.js";

/** What the command's plan allows beyond the pages in flight. */
const OVERHEAD_BYTES = 150 * MIB;
const KEYS = 10_000_000;
const SAMPLE_INTERVAL_MS = 50;

const runs = [
  {
    flags: "--page-size 16M --entries 8 --numjobs 4 --file-size 1T --warmup 0 --iterations 8",
    inFlightBytes: 512 * MIB,
  },
  {
    flags: "--page-size 64M --entries 2 --workload rounds,sustained --duration 1 --iterations 9",
    inFlightBytes: 128 * MIB,
  },
  {
    flags: "--page-size 4K --entries 32 --file-size 8T --warmup 0 --iterations 5000",
    inFlightBytes: 128 * KIB,
  },
  {
    flags: "--page-size 4K,1M,16M --entries 8 --workload rounds,sustained,mixed --duration 1 --file-size 1G",
    inFlightBytes: 128 * MIB,
  },
  { flags: "--page-size 4K --entries 32 --workload sustained,mixed --duration 10", inFlightBytes: 128 * KIB },
  { flags: "--page-size 1M --entries 16 --workload sustained,store --file-size 8G", inFlightBytes: 16 * MIB },
];

export function checkStorageMemory(): Promise<Comparison[]> {
  return inScratchFolder(async (folder) => {
    const comparisons: Comparison[] = [];
    for (const { flags, inFlightBytes } of runs) {
      const peak = await peakOfTree([benchStorage, "--path", folder, ...flags.split(" ")]);
      comparisons.push(checkPeak(flags, { peak }, inFlightBytes + OVERHEAD_BYTES));
    }
    const program = fileURLToPath(new URL("many-keys.mjs", import.meta.url));
    for (const step of ["set", "reopen"]) {
      const watched = await watchMemory([program, folder, String(KEYS), step]);
      const { found, seconds } = JSON.parse(watched.stdout);
      const figures = `${found} found; ${seconds.toFixed(1)} s; ${formatBytes(watched.peak)} at the peak`;
      comparisons.push({ name: `${step} ${KEYS} keys`, figures, ratios: [found / KEYS], target: 1 });
    }
    return comparisons;
  });
}

/** The peak memory of the command and its measuring process together. Node's code, which they share, counts once. */
async function peakOfTree(args: string[]): Promise<number> {
  const running = promisify(execFile)(process.execPath, args, { timeout: 600_000 });
  const isOurs = new RegExp(`^P?Pid:\\s+${running.child.pid}$`, "m");
  let peak = 0;
  const timer = setInterval(() => {
    const statuses = readdirSync("/proc")
      .map(statusOf)
      .filter((status) => isOurs.test(status));
    const kib = (field: string): number[] =>
      statuses.map((status) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1] ?? 0));
    const privateKib = sum(kib("RssAnon")) + sum(kib("RssShmem"));
    const sharedCodeKib = maxOf(kib("RssFile"));
    peak = Math.max(peak, (privateKib + sharedCodeKib) * KIB);
  }, SAMPLE_INTERVAL_MS);
  await running.finally(() => clearInterval(timer));
  return peak;
}

function statusOf(name: string): string {
  try {
    return /^\d+$/.test(name) ? readFileSync(`/proc/${name}/status`, "utf8") : "";
  } catch {
    return "";
  }
}
