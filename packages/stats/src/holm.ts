// Holm's step-down method. Of n p-values in ascending order, the first is multiplied by n, the second by n - 1, and
// so on. No adjusted value may be smaller than the one before it.
import { StatsError } from "./error.js";
import { describe } from "./samples.js";

/** Holm's adjusted p-values, in the given order. Rejecting those under α keeps the risk of any false alarm within α. */
export function holm(pValues: readonly number[]): number[] {
  for (const [index, p] of pValues.entries()) {
    if (typeof p !== "number" || !(p >= 0 && p <= 1)) {
      throw new StatsError("invalid-value", `pValues[${index}] is ${describe(p)}, not a probability`);
    }
  }
  const ascending = [...pValues.keys()].sort((a, b) => pValues[a] - pValues[b]);
  const adjusted = [...pValues];
  let runningMax = 0;
  for (const [rank, index] of ascending.entries()) {
    runningMax = Math.max(runningMax, (pValues.length - rank) * pValues[index]);
    adjusted[index] = Math.min(1, runningMax);
  }
  return adjusted;
}
