// Reads /proc, so Linux only.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { formatBytes } from "@llmkit/core";
import type { Comparison } from "./interleave.js";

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
    const [peak, resident] = [...status.matchAll(/^Vm(?:HWM|RSS):\s+(\d+)/gm)].map(
      ([, kib]) => Number(kib) * 1024,
    );
    if (resident === undefined) return;
    seen.resident.push(resident);
    seen.peak = peak;
  }, 20);
  child.on("exit", () => clearInterval(timer));
  const [exitCode] = await once(child, "close");
  if (exitCode !== 0) throw new Error(`${args.join(" ")} exited with ${exitCode}`);
  return seen;
}

export function checkPeak(name: string, { peak }: Pick<Watched, "peak">, allowed: number): Comparison {
  const figures = `${formatBytes(peak)} of ${formatBytes(allowed)} allowed`;
  return { name, figures, ratios: [allowed / peak], target: 1 };
}

export function checkFlat(name: string, { resident }: Watched): Comparison {
  // The heap grows to its working size in the first quarter.
  const [second, last] = [1, 3].map((quarter) =>
    Math.max(...resident.slice((quarter * resident.length) / 4, ((quarter + 1) * resident.length) / 4)),
  );
  const figures = `${formatBytes(second)} in the second quarter, ${formatBytes(last)} in the last`;
  return { name, figures, ratios: [second / last], target: 0.95 };
}
