// What a reader must know about one merged case.
import { maxOf, minOf } from "@llmkit/core";
import type { Case, MetricDefinition, SlowRank, Warning } from "../document.js";
import { warningsFrom } from "../warnings.js";
import type { MergedRepeat } from "./merge-repeat.js";
import { describeDifference, listFirstFew, nameRanks, nameWithHosts } from "./messages.js";
import { slowdownOf } from "./slow-ranks.js";
import type { RankCase } from "./types.js";

// If all ranks ran together for less than this share of a repeat, that time may not be typical of the repeat.
const MIN_OVERLAP_SHARE = 0.5;
// A rate is in doubt if the clocks may be off by more than this share of the time that the rate rests on.
const MAX_CLOCK_ERROR_SHARE = 0.05;
// These settings follow from a rank's host, so a difference in them does not mean that it was set up differently.
const PER_HOST_SETTINGS = ["url", "server", "workers", "sizeBytes"];

export interface CaseFindings {
  merged: Case;
  parts: readonly RankCase[];
  /** Every metric that some rank has. */
  definitions: Record<string, MetricDefinition>;
  /** The ranks whose documents were given. */
  givenRanks: readonly number[];
  slowRanks: readonly SlowRank[];
  droppedTables: readonly string[];
}

export function caseWarnings(findings: CaseFindings): Warning[] {
  const { merged, parts, definitions, givenRanks, slowRanks, droppedTables } = findings;
  const measuringRanks = new Set(parts.map((part) => part.rank.rank));
  const absentRanks = givenRanks.filter((rank) => !measuringRanks.has(rank));
  const unmergedMetrics = Object.keys(definitions).filter(
    (name) => definitions[name].overRanks !== "none" && !merged.metrics[name],
  );
  const differences = Object.keys(merged.settings)
    .filter((key) => !PER_HOST_SETTINGS.includes(key))
    .flatMap((key) => describeSettingDifference(key, parts) ?? []);

  return warningsFrom({
    "slow-rank": slowRanks.length > 0 && listFirstFew(slowRanks.map(describeSlowRank), "; "),
    "partial-case": absentRanks.length > 0 && `${nameRanks(absentRanks)} did not measure it`,
    "not-merged":
      unmergedMetrics.length > 0 &&
      `left out, since the ranks' results do not decide them: ${unmergedMetrics.join(", ")}`,
    "table-too-long":
      droppedTables.length > 0 && `only the ranks' own files have the table ${droppedTables.join(", ")}`,
    "ranks-unlike": differences.length > 0 && differences.join("; "),
  });
}

function describeSettingDifference(key: string, parts: readonly RankCase[]): string | undefined {
  const values = parts.map(({ rank, settings }) => ({ rank, value: settings[key] }));
  return describeDifference(key, values);
}

function describeSlowRank(slow: SlowRank): string {
  const factor = slowdownOf(slow).toFixed(2);
  const value = Number(slow.value.toPrecision(4));
  const typical = Number(slow.typical.toPrecision(4));
  const figures = `${slow.metric} is ${value} against ${typical}`;
  return `${nameWithHosts([slow])} is ${factor} times as slow as the typical rank: ${figures}`;
}

/** Warns where the rates rest on too little time to be trusted. */
export function timingWarnings(parts: readonly RankCase[], repeats: readonly MergedRepeat[]): Warning[] {
  const windows = repeats.filter(({ complete }) => complete).flatMap(({ rateWindows }) => rateWindows);
  const overlapShare = minOf(windows.map(({ countedS, totalS }) => (totalS > 0 ? countedS / totalS : 1)));
  const lengthsS = windows.map(({ countedS }) => countedS).filter((countedS) => countedS > 0);
  const shortestMs = 1000 * minOf(lengthsS);
  // The ranks on the first rank's host share its clock, so they have no error against it.
  const onOtherHosts = parts.filter(({ rank }) => rank.host !== parts[0].rank.host);
  const clockErrorMs = maxOf(onOtherHosts.map(({ rank }) => rank.clockErrorMs));

  const messages = {
    "short-overlap":
      overlapShare < MIN_OVERLAP_SHARE &&
      `all ranks ran together for only ${Math.floor(100 * overlapShare)}% of a repeat, and rates count that time alone`,
    "clock-uncertain":
      clockErrorMs > MAX_CLOCK_ERROR_SHARE * shortestMs &&
      `the clocks are known to ${clockErrorMs} ms, and a rate rests on ${Math.round(shortestMs)} ms; measure for longer`,
  };
  return warningsFrom(messages, "inconclusive");
}
