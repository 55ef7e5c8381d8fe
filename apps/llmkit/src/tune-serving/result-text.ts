import { formatNumber, formatTable } from "@llmkit/cli-kit";
import type {
  ConfirmedInterval,
  ServingConfirmation,
  ServingTrial,
  ServingTuning,
  ServingTuningResult,
} from "@llmkit/results";
import { describeFlags, describeValue } from "@llmkit/tuner";
import { goalText } from "./plan-text.js";

export function resultLines({ tuning }: ServingTuningResult): string[] {
  const { answer, trials, sets, resumed } = tuning;
  if (trials.length === 0) return [];
  const source = trials.some(({ simulated }) => simulated) ? "simulated" : "measured";
  const pruned = sets.pruned > 0 ? `, and ${sets.pruned} ruled out for memory` : "";
  const earlier = resumed > 0 ? `, ${resumed} of them in earlier runs` : "";
  return [
    ...trialTable(tuning),
    "",
    `Goal: ${goalText(tuning)}, ${source}`,
    ...limitLines(tuning),
    ...answerLines(tuning),
    `launches: ${trials.length}${earlier}; ${sets.tried} of ${sets.total} flag sets tried${pruned}`,
    `Logs: ${tuning.folder}`,
    ...(answer ? ["", "Serve with:", answer.command] : []),
  ];
}

export function outcomeText({ outcome, message, score, durationS }: ServingTrial): string {
  const time = `after ${durationS.toFixed(1)} s`;
  if (outcome !== "passed") return `${outcome} ${time}: ${message}`;
  return score === undefined ? `far behind, so cut short ${time}` : `${rateText(score)} ${time}`;
}

function trialTable({ trials, space, objective }: ServingTuning): string[] {
  const figure = (value: number | undefined, digits: number): string =>
    value === undefined ? "-" : formatNumber(value, digits);
  const rows = trials.map((trial) => [
    String(trial.number),
    statusOf(trial),
    trial.limit?.kind ?? "-",
    ...space.map(({ name }) => (trial.flags ? describeValue(trial.flags[name]) : "default")),
    figure(trial.score, 2),
    figure(trial.figures?.outputTokensPerS, 0),
    figure(trial.figures?.ttftP99Ms, 0),
    figure(trial.figures?.tpotP99Ms, 1),
  ]);
  const names = space.map(({ name }) => name);
  return formatTable(
    ["trial", "outcome", "limit", ...names, objective, "tokens/s", "TTFT p99", "TPOT p99"],
    rows,
    3,
  );
}

function statusOf({ outcome, phase, isShort }: ServingTrial): string {
  if (outcome !== "passed") return outcome;
  if (isShort) return "cut short";
  return phase === "confirmation" ? "confirming" : "passed";
}

function limitLines({ trials }: ServingTuning): string[] {
  const limit = trials.find((trial) => trial.flags === null && trial.limit)?.limit;
  return limit ? [`With the defaults, ${limit.message}`] : [];
}

function answerLines({ answer, best, confirmation, trials }: ServingTuning): string[] {
  const lines = best ? [`Best flags: ${describeFlags(best.flags)}${answer ? "" : ", not confirmed"}`] : [];
  if (confirmation) lines.push(confirmationText(confirmation));
  if (answer?.verdict === "better") lines.push("Answer: better than the defaults");
  if (answer?.verdict === "no-better") lines.push("Answer: no better than the defaults");
  if (answer?.verdict === "defaults-failed") {
    const failure = trials.findLast(({ flags }) => flags === null);
    lines.push(`Answer: these flags serve the load, and the defaults do not (${failure?.outcome})`);
  }
  return lines;
}

function confirmationText({
  pairs,
  bestScore,
  defaultsScore,
  gain,
  difference,
}: ServingConfirmation): string {
  const change = gain
    ? intervalText(gain, (share) => `${signed(100 * share, 1)}%`)
    : intervalText(difference, (rate) => `${signed(rate, 2)}/s`);
  return `Gain: ${change}, from ${rateText(defaultsScore)} to ${rateText(bestScore)} in ${pairs.length} fresh pairs`;
}

function intervalText(
  { estimate, low, high, confidence }: ConfirmedInterval,
  format: (value: number) => string,
): string {
  return `${format(estimate)} (${100 * confidence}% interval ${format(low)} to ${format(high)})`;
}

function signed(value: number, digits: number): string {
  return `${value < 0 ? "" : "+"}${value.toFixed(digits)}`;
}

function rateText(rate: number): string {
  return `${formatNumber(rate, 2)} requests/s`;
}
