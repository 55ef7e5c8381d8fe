// The Tuner trials section: the course of tune-experts' search, and what other KV pools would leave room for.
import { GIB, groupBy } from "@llmkit/core";
import type { TrialOutcome } from "@llmkit/results";
import { type Extras, readExtras } from "@llmkit/results/read-extras";
import { formatFigure, joinPresent, numberCell } from "../format.js";
import { getOwn, unique } from "../lists.js";
import type { Block, Plot, Table, Tone } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";

/** Red is for experts that did not fit. Any other failure says nothing about the fit, and is amber. */
const OUTCOME_TONES: Partial<Record<TrialOutcome, Tone>> = {
  passed: "good",
  "gpu-oom": "bad",
  "pool-shrunk": "bad",
};

export function trialBlocks({ document }: DetailedRun): Block[] {
  const { tuning } = readExtras(document);
  if (!tuning || tuning.trials.length === 0) return [];
  const sources = unique(tuning.trials.map(({ simulated }) => (simulated ? "simulated" : "measured")));
  const blocks = [searchPlot(tuning, sources), otherPoolsPlot(tuning), trialTable(tuning, sources)];
  return blocks.filter((block) => block !== undefined);
}

function toneOf(outcome: string): Tone {
  return getOwn(OUTCOME_TONES, outcome) ?? "warn";
}

function searchPlot({ flag, trials }: Extras["tuning"], sources: string[]): Plot {
  return {
    kind: "plot",
    title: "The search",
    sources,
    x: { label: "Trial", scale: "steps" },
    y: { label: flag, scale: "linear" },
    series: groupBy(trials, ({ outcome }) => outcome).map((sameOutcome) => {
      const { outcome } = sameOutcome[0];
      const points = sameOutcome.map(({ number, value }) => ({
        x: number,
        y: value,
        label: String(value),
        hint: `trial ${number}: ${flag} ${value}`,
      }));
      return { name: outcome, tone: toneOf(outcome), hasDots: true, isScatter: true, lines: [points] };
    }),
  };
}

function otherPoolsPlot({ answer }: Extras["tuning"]): Plot | undefined {
  const pools = answer?.trade ?? [];
  const points = pools.flatMap(({ poolTokens, recommended }) => {
    if (!recommended) return [];
    return {
      x: poolTokens,
      y: recommended.gpuExperts,
      label: formatFigure(recommended.gpuExperts),
      hint: `${formatFigure(poolTokens)} tokens: ${recommended.gpuExperts} experts`,
    };
  });
  if (points.length === 0) return undefined;
  const tooLarge = pools.find(({ recommended }) => !recommended);
  return {
    kind: "plot",
    title: "Experts to recommend with other KV pools",
    sources: ["estimated"],
    x: { label: "Tokens in the pool", scale: "steps" },
    y: { label: "experts/layer", scale: "linear" },
    series: [{ name: "", hasDots: true, lines: [points] }],
    note: tooLarge && `Nothing fits beside ${formatFigure(tooLarge.poolTokens)} tokens.`,
  };
}

function trialTable({ flag, trials }: Extras["tuning"], sources: string[]): Table {
  return {
    kind: "table",
    title: "Trials",
    sources,
    columns: ["Trial", "Outcome", flag, "Pool (tokens)", "Free when ready (GiB)", "Seconds", "Remarks"],
    isStacked: true,
    rows: trials.map((trial) => {
      const freeBytes = trial.figures.freeWhenReadyBytes;
      return [
        `Trial ${trial.number}`,
        { text: trial.outcome, tone: toneOf(trial.outcome) },
        numberCell(trial.value),
        numberCell(trial.poolTokens),
        numberCell(freeBytes === undefined ? undefined : freeBytes / GIB),
        numberCell(trial.durationS),
        joinPresent([trial.message, ...trial.doubts], "; "),
      ];
    }),
  };
}
