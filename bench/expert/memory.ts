// Reads /proc, so Linux only.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { formatBytes } from "@llmkit/system";
import type { Comparison } from "../interleave.js";
import { benchExpert } from "./programs.js";

/** Runs bench-expert, sampling its resident memory and its high-water mark. */
async function watch(args: string[]): Promise<{ resident: number[]; peak: number }> {
  const child = spawn(process.execPath, [benchExpert, "--port", "0", ...args], { stdio: "ignore" });
  const seen = { resident: [] as number[], peak: 0 };
  const timer = setInterval(() => {
    const status = readFileSync(`/proc/${child.pid}/status`, "utf8");
    const [peak, resident] = [...status.matchAll(/^Vm(?:HWM|RSS):\s+(\d+)/gm)].map(
      ([, kib]) => Number(kib) * 1024,
    );
    if (resident === undefined) return;
    seen.resident.push(resident);
    seen.peak = peak;
  }, 20);
  const [exitCode] = await once(child, "exit");
  clearInterval(timer);
  if (exitCode !== 0) throw new Error(`bench-expert ${args.join(" ")} exited with ${exitCode}`);
  return seen;
}

export async function checkMemory(): Promise<Comparison[]> {
  const comparisons: Comparison[] = [];
  for (const [dtype, width] of Object.entries({ fp32: 4, bf16: 2 })) {
    const allowed = 1.3 * 3 * 4096 * 11008 * width + 200 * 2 ** 20;
    const { peak } = await watch(["--dtype", dtype]);
    const figures = `${formatBytes(peak)} of ${formatBytes(allowed)} allowed`;
    comparisons.push({ name: `peak, default run in ${dtype}`, figures, ratios: [allowed / peak], target: 1 });
  }

  const small = [
    "--hidden-size",
    "64",
    "--intermediate-size",
    "128",
    "--batch-size",
    "1",
    "--num-requests",
    "100000",
  ];
  const { resident } = await watch(small);
  // The heap grows to its working size in the first quarter.
  const [second, last] = [1, 3].map((quarter) =>
    Math.max(...resident.slice((quarter * resident.length) / 4, ((quarter + 1) * resident.length) / 4)),
  );
  const figures = `${formatBytes(second)} in the second quarter, ${formatBytes(last)} in the last`;
  return [
    ...comparisons,
    { name: "flat over 100,000 requests", figures, ratios: [second / last], target: 0.95 },
  ];
}
