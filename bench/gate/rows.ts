// Sums up many trials of the gate as one row of the benchmark's table.
import type { GateOutcome } from "@llmkit/results";
import { summarize } from "@llmkit/stats";
import { type Comparison, median } from "../interleave.js";
import type { GateTrial } from "./trial.js";

/** The share of trials between equal sides that must exit 0. */
export const PASS_TARGET = 0.95;
/** The share of trials with a slower side in which `ab` must say so. */
const CATCH_TARGET = 0.9;

export function formatPercent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

function shareOf<Item>(items: readonly Item[], matches: (item: Item) => boolean): number {
  return items.filter(matches).length / items.length;
}

export function outcomeShares(outcomes: readonly GateOutcome[]): { text: string; passed: number } {
  const failed = shareOf(outcomes, (outcome) => outcome === "failed");
  const unchecked = shareOf(outcomes, (outcome) => outcome === "unchecked");
  return {
    text: `exit 1 ${formatPercent(failed)}, exit 3 ${formatPercent(unchecked)}`,
    passed: shareOf(outcomes, (outcome) => outcome === "passed"),
  };
}

/** For trials between equal sides, where an alarm in either direction is false. */
export function falseAlarmRow(name: string, trials: readonly GateTrial[]): Comparison {
  const alarmShareOf = (rule: string): number => shareOf(trials, ({ alarms }) => alarms[rule] !== "none");
  return {
    name: `${name}: false alarms in ${trials.length}`,
    figures: describeTrials(trials, alarmShareOf),
    ratios: [shareOf(trials, ({ outcome }) => outcome === "passed")],
    target: PASS_TARGET,
  };
}

/** For trials in which the new side is slower. */
export function caughtRow(name: string, trials: readonly GateTrial[]): Comparison {
  const alarmShareOf = (rule: string): number => shareOf(trials, ({ alarms }) => alarms[rule] === "slower");
  return {
    name: `${name}: caught in ${trials.length}`,
    figures: describeTrials(trials, alarmShareOf),
    ratios: [alarmShareOf("ab")],
    target: CATCH_TARGET,
  };
}

function describeTrials(trials: readonly GateTrial[], alarmShareOf: (rule: string) => number): string {
  const exits = outcomeShares(trials.map(({ outcome }) => outcome));
  const rules = Object.keys(trials[0].alarms).map((rule) => `${rule} ${formatPercent(alarmShareOf(rule))}`);
  // A log ratio holds the noise of two runs.
  const noiseOfOneRun = median(
    trials.map(({ logRatios }) => (summarize(logRatios).stdDev ?? 0) / Math.SQRT2),
  );
  const change = Math.expm1(summarize(trials.flatMap(({ logRatios }) => logRatios)).mean);
  const facts = [
    `median ${median(trials.map(({ pairs }) => pairs))} pairs`,
    `"same" ${formatPercent(shareOf(trials, ({ isSame }) => isSame))}`,
    `noise ${formatPercent(noiseOfOneRun)}`,
    `change ${formatPercent(change)}`,
  ];
  return [exits.text, ...rules, facts.join(", ")].join("; ");
}
