import type { Comparison } from "../interleave.js";
import { checkFlat, checkPeak, type Watched, watchMemory } from "../resident.js";
import { benchExpert } from "./programs.js";

const watch = (args: string[]): Promise<Watched> => watchMemory([benchExpert, "--port", "0", ...args]);

export async function checkMemory(): Promise<Comparison[]> {
  const comparisons: Comparison[] = [];
  for (const [dtype, width] of Object.entries({ fp32: 4, bf16: 2 })) {
    const allowed = 1.3 * 3 * 4096 * 11008 * width + 200 * 2 ** 20;
    comparisons.push(checkPeak(`peak, default run in ${dtype}`, await watch(["--dtype", dtype]), allowed));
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
  return [...comparisons, checkFlat("flat over 100,000 requests", await watch(small))];
}
