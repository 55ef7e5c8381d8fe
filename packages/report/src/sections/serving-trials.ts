// The part of the Tuner trials section that shows why tune-serving gave its answer.
import type { ServingOutcome } from "@llmkit/results";
import { readExtras } from "@llmkit/results/read-extras";
import { flagsText } from "../flag-sets.js";
import { formatChange, formatDifference, joinPresent, numberCell, titleOf } from "../format.js";
import { getOwn, unique } from "../lists.js";
import type { Block, Cell, Table } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";
import {
  bestSetName,
  hasWinner,
  isBest,
  type ServingTrial,
  type ServingTuning,
  scoreTitle,
} from "../serving-tuning.js";
import { servingTrialPlots } from "./serving-trial-plots.js";

/** Why each outcome keeps a flag set from winning. Any other failure is the machine's, and says nothing of the flags. */
const DISQUALIFICATIONS: Partial<Record<ServingOutcome, string>> = {
  "request-failed": "requests failed",
  "short-replies": "replies were cut short",
  "wrong-answers": "known answers were lost",
  buffered: "replies came in bursts",
  "gpu-oom": "the GPU lacked memory",
  "host-oom": "the host lacked memory",
  "bad-flag": "a flag was refused",
  "bad-model": "the model did not load",
  timeout: "it timed out",
  crashed: "the server crashed",
};

export function servingTrialBlocks({ document }: DetailedRun): Block[] {
  const { servingTuning: tuning } = readExtras(document);
  if (!tuning || tuning.trials.length === 0) return [];
  const sources = unique(tuning.trials.map(({ simulated }) => (simulated ? "simulated" : "measured")));
  const tables = [pairTable(tuning, sources), trialTable(tuning, sources)];
  return [...servingTrialPlots(tuning, sources), ...tables.filter(({ rows }) => rows.length > 0)];
}

function pairTable(tuning: ServingTuning, sources: string[]): Table {
  const scoreOf = (number: number): number | undefined =>
    tuning.trials.find((each) => each.number === number)?.score;
  const scoreCell = (number: number): Cell => numberCell(scoreOf(number), { note: `trial ${number}` });
  const rows = (tuning.confirmation?.pairs ?? []).map((pair, at): Cell[] => {
    const before = scoreOf(pair.defaults) ?? 0;
    const after = scoreOf(pair.best) ?? 0;
    // The change is a share where the gain is one, and otherwise a difference.
    const isShare = tuning.confirmation?.gain && before > 0;
    const change = isShare ? formatChange(after / before - 1) : formatDifference(after - before);
    return [
      `Pair ${at + 1}`,
      scoreCell(pair.defaults),
      scoreCell(pair.best),
      { text: change, isNumber: true },
    ];
  });
  return {
    kind: "table",
    title: `${scoreTitle(tuning)} in the confirmation (requests/s)`,
    sources,
    columns: ["Pair", "Defaults", titleOf(bestSetName(tuning)), "Change"],
    isStacked: true,
    rows,
    note: "Only these launches count in the gain and its interval.",
  };
}

function trialTable(tuning: ServingTuning, sources: string[]): Table {
  return {
    kind: "table",
    title: "Trials",
    sources,
    columns: [
      "Trial",
      "Flags",
      "Outcome",
      `${scoreTitle(tuning)} (requests/s)`,
      "Output throughput (tokens/s)",
      "TTFT p99 (ms)",
      "TPOT p99 (ms)",
      "Remarks",
    ],
    nameColumns: 2,
    isStacked: true,
    rows: tuning.trials.map((trial) => trialRow(trial, tuning)),
  };
}

function trialRow(trial: ServingTrial, tuning: ServingTuning): Cell[] {
  const { number, phase, isShort, flags, score, figures, message, limit } = trial;
  const name = [`Trial ${number}`, phase === "confirmation" && phase, isShort && "short"];
  const tailCell = (value: number | undefined, limitMs: number): Cell =>
    value !== undefined && value > limitMs
      ? numberCell(value, { tone: "warn", note: "over the limit" })
      : numberCell(value);
  const figureCells = [
    numberCell(score),
    numberCell(figures?.outputTokensPerS),
    tailCell(figures?.ttftP99Ms, tuning.limits.ttftMs),
    tailCell(figures?.tpotP99Ms, tuning.limits.tpotMs),
  ];
  return [
    joinPresent(name, ", "),
    flagsText(flags),
    outcomeCell(trial, tuning),
    // A server that never answered has nothing to show in these columns.
    ...(figures ? figureCells : figureCells.map(() => "")),
    joinPresent([message, limit?.message], "; "),
  ];
}

function outcomeCell(trial: ServingTrial, tuning: ServingTuning): Cell {
  const { outcome, flags } = trial;
  if (outcome === "passed") {
    if (!isBest(trial, tuning)) return outcome;
    return { text: outcome, tone: hasWinner(tuning) ? "good" : undefined, note: bestSetName(tuning) };
  }
  const reason = getOwn(DISQUALIFICATIONS, outcome);
  if (!reason) return { text: outcome, tone: "warn", note: "says nothing of the flags" };
  return { text: flags === null ? "failed" : "cannot win", tone: "bad", note: reason };
}
