// Merges the warnings that many points of a sweep share. Each point's own warnings stay in its file.
import { groupBy } from "@llmkit/core";
import type { Warning } from "@llmkit/results";

/** Keeps the first warning for each key, and adds to its message how many other points had one. */
export function mergeAlike(warnings: Warning[], keyOf: (warning: Warning) => string): Warning[] {
  return groupBy(warnings, keyOf).map((alike) => {
    const [first] = alike;
    const morePoints = new Set(alike.map((warning) => warning.case ?? warning.message)).size - 1;
    if (morePoints === 0) return first;
    return { ...first, message: `${first.message} (and at ${morePoints} more points)` };
  });
}

/** The form in which a profile keeps its sweep's warnings. */
export function onePerCode(warnings: Warning[]): Warning[] {
  return mergeAlike(warnings, ({ code }) => code);
}
