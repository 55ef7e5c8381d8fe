// A run whose replies were shorter, or whose requests failed, has speeds that say nothing about the other runs.
import { type CaseRun, type WorkDifference, workDifferences } from "@llmkit/results";
import { BASELINE_RUNS } from "./departure.js";
import type { Entry } from "./histories.js";

// The newest run is the odd one while at least half of this many before it did other work.
const RECENT_RUNS = 2 * BASELINE_RUNS;

export interface SameWork {
  /** The earlier runs to show beside the newest. */
  comparable: Entry[];
  /** Present when the newest run is the odd one. It then gets no change. */
  otherWork?: WorkDifference;
}

/** `earlier` is oldest first. */
export function sameWork(earlier: Entry[], latest: Entry): SameWork {
  const next = [caseRunOf(latest)];
  const differences = earlier.map((entry) => workDifferences([caseRunOf(entry)], next).at(0));
  const recent = differences.slice(-RECENT_RUNS);
  const unlike = recent.filter((difference) => difference !== undefined);
  const isOdd = unlike.length > 0 && 2 * unlike.length >= recent.length;
  if (isOdd) return { comparable: earlier.filter((_, at) => differences[at]), otherWork: unlike.at(-1) };
  return { comparable: earlier.filter((_, at) => !differences[at]) };
}

function caseRunOf({ run, each }: Entry): CaseRun {
  return { case: each.case, warnings: run.warnings };
}
