import { fileURLToPath } from "node:url";
import type { Comparison } from "../interleave.js";
import { checkPeak, watchMemory } from "../resident.js";

export const ROUNDS = 3;
const [MOST_SECONDS, MOST_BYTES] = [10, 2 ** 30];

export const llmkit: string = fileURLToPath(new URL("../../apps/llmkit/dist/bin.js", import.meta.url));

/** Times a whole command, and watches its memory. */
export async function checkCommand(name: string, args: string[], more: () => string): Promise<Comparison[]> {
  const [times, peaks]: number[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    peaks.push((await watchMemory([llmkit, ...args])).peak);
    times.push((performance.now() - start) / 1000);
  }
  return [
    checkTimes(name, times, more()),
    checkPeak("  its memory", { peak: Math.max(...peaks) }, MOST_BYTES),
  ];
}

export function checkTimes(name: string, seconds: number[], more: string): Comparison {
  const figures = `${seconds.map((each) => each.toFixed(1)).join(", ")} s of ${MOST_SECONDS} allowed; ${more}`;
  return { name, figures, ratios: seconds.map((each) => MOST_SECONDS / each), target: 1 };
}
