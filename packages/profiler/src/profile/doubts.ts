import { groupBy } from "@llmkit/core";
import type { Warning } from "@llmkit/results";

/** The sweep's warnings that say nothing about the profile's figures. Every other one is a doubt, also a new one. */
const HARMLESS_WARNINGS = [
  // A plan beyond the grid has a warning of its own.
  "grid-narrowed",
  // These are about the files.
  "kept",
  "not-resumed",
  "replaced",
  "plot-failed",
];

export function isDoubt({ code }: Warning): boolean {
  return !HARMLESS_WARNINGS.includes(code);
}

/** One for each key, with the number of the others. Each point's own warnings are in its file. */
export function summarised(warnings: Warning[], keyOf: (warning: Warning) => string): Warning[] {
  return groupBy(warnings, keyOf).map((alike) => {
    const [first] = alike;
    const morePoints = new Set(alike.map((warning) => warning.case ?? warning.message)).size - 1;
    return morePoints === 0
      ? first
      : { ...first, message: `${first.message} (and at ${morePoints} more points)` };
  });
}

/** What a profile keeps of its sweep's warnings: one for each cause. */
export function doubtsAmong(warnings: Warning[]): Warning[] {
  return summarised(warnings.filter(isDoubt), ({ code }) => code);
}
