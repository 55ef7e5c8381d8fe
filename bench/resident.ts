// Watches a command's memory. It reads /proc, so it runs on Linux only.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { formatBytes, KIB } from "@llmkit/core";
import type { Comparison } from "./interleave.js";

const SAMPLE_INTERVAL_MS = 20;

export interface Watched {
  resident: number[];
  peak: number;
  stdout: string;
}

/** Runs a Node program, sampling its resident memory and its high-water mark. */
export async function watchMemory(args: string[]): Promise<Watched> {
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "ignore"], timeout: 600_000 });
  const seen: Watched = { resident: [], peak: 0, stdout: "" };
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    seen.stdout += text;
  });
  const timer = setInterval(() => {
    const status = readFileSync(`/proc/${child.pid}/status`, "utf8");
    const peak = statusBytes(status, "VmHWM");
    const resident = statusBytes(status, "VmRSS");
    // A process that has just exited has neither field.
    if (peak === undefined || resident === undefined) return;
    seen.resident.push(resident);
    seen.peak = peak;
  }, SAMPLE_INTERVAL_MS);
  child.on("exit", () => clearInterval(timer));
  const [exitCode] = await once(child, "close");
  if (exitCode !== 0) throw new Error(`${args.join(" ")} exited with ${exitCode}`);
  return seen;
}

function statusBytes(status: string, field: string): number | undefined {
  const kib = new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(status)?.[1];
  return kib === undefined ? undefined : Number(kib) * KIB;
}

export function checkPeak(name: string, { peak }: Pick<Watched, "peak">, allowed: number): Comparison {
  const figures = `${formatBytes(peak)} of ${formatBytes(allowed)} allowed`;
  return { name, figures, ratios: [allowed / peak], target: 1 };
}

export function checkFlat(name: string, { resident }: Watched): Comparison {
  const quarter = resident.length / 4;
  // The first quarter is left out, because the heap grows to its working size in it.
  const second = Math.max(...resident.slice(quarter, 2 * quarter));
  const last = Math.max(...resident.slice(3 * quarter));
  const figures = `${formatBytes(second)} in the second quarter, ${formatBytes(last)} in the last`;
  return { name, figures, ratios: [second / last], target: 0.95 };
}
