// Finds the earlier runs that did the same work as the newest. A run whose replies were shorter, or whose requests
// failed, has speeds that say nothing about the other runs.
import { type CaseRun, type WorkDifference, workDifferences } from "@llmkit/results";
import type { HistoryEntry } from "../run-types.js";
import { BASELINE_RUNS } from "./departure.js";

/** The newest run is the exception while at least half of this many runs before it did other work. */
const RECENT_RUNS = 2 * BASELINE_RUNS;

export interface SameWork {
  /** The earlier runs to show beside the newest. */
  comparable: HistoryEntry[];
  /** Present when the newest run is the exception. No change of speed is then given for it. */
  otherWork?: WorkDifference;
}

/** `earlier` is oldest first. */
export function sameWork(earlier: HistoryEntry[], latest: HistoryEntry): SameWork {
  const newest = [caseRunOf(latest)];
  const differences = earlier.map((entry) => workDifferences([caseRunOf(entry)], newest).at(0));
  const recent = differences.slice(-RECENT_RUNS);
  const unlike = recent.filter((difference) => difference !== undefined);
  const isException = unlike.length > 0 && 2 * unlike.length >= recent.length;
  if (isException) {
    return { comparable: earlier.filter((_, at) => differences[at]), otherWork: unlike.at(-1) };
  }
  return { comparable: earlier.filter((_, at) => !differences[at]) };
}

function caseRunOf({ run, summary }: HistoryEntry): CaseRun {
  return { case: summary.case, warnings: run.warnings };
}
