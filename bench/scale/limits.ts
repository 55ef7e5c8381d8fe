// The time and the memory that a command may take for a thousand results.

import { fileURLToPath } from "node:url";
import { GIB } from "@llmkit/core";
import type { Comparison } from "../interleave.js";
import { checkPeak, watchMemory } from "../resident.js";

export const ROUNDS = 3;
const MAX_SECONDS = 10;
const MAX_BYTES = GIB;

export const llmkit: string = fileURLToPath(new URL("../../apps/llmkit/dist/bin.js", import.meta.url));

/** Times a whole command, and watches its memory. */
export async function checkCommand(
  name: string,
  args: string[],
  detail: () => string,
): Promise<Comparison[]> {
  const times: number[] = [];
  const peaks: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    peaks.push((await watchMemory([llmkit, ...args])).peak);
    times.push((performance.now() - start) / 1000);
  }
  return [
    checkTimes(name, times, detail()),
    checkPeak("  its memory", { peak: Math.max(...peaks) }, MAX_BYTES),
  ];
}

export function checkTimes(name: string, seconds: number[], detail: string): Comparison {
  const figures = `${seconds.map((each) => each.toFixed(1)).join(", ")} s of ${MAX_SECONDS} allowed; ${detail}`;
  return { name, figures, ratios: seconds.map((each) => MAX_SECONDS / each), target: 1 };
}
