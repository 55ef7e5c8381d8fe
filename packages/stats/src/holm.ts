import { StatsError } from "./error.js";
import { describe } from "./samples.js";

/** Holm's adjusted p-values, in the given order. Rejecting those under α risks any false alarm at most α. */
export function holm(pValues: readonly number[]): number[] {
  pValues.forEach((p, at) => {
    if (typeof p !== "number" || !(p >= 0 && p <= 1))
      throw new StatsError("invalid-value", `pValues[${at}] is ${describe(p)}, not a probability`);
  });
  const adjusted = [...pValues];
  let highest = 0;
  [...pValues.keys()]
    .sort((a, b) => pValues[a] - pValues[b])
    .forEach((at, rank) => {
      highest = Math.max(highest, (pValues.length - rank) * pValues[at]);
      adjusted[at] = Math.min(1, highest);
    });
  return adjusted;
}
