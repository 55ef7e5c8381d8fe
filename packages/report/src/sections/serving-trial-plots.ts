// The plots of tune-serving's trials: throughput against each tail latency, and the score of each launch in turn.
import { max, min } from "d3-array";
import { formatFigure, joinPresent } from "../format.js";
import { limitAt } from "../limits.js";
import type { Plot } from "../outline-types.js";
import { type ServingTrial, type ServingTuning, scoreTitle, tailShortage } from "../serving-tuning.js";
import { frontierSeries, type PlaceOf, trialSeries } from "./serving-trial-series.js";

const TAILS = [
  { title: "TTFT p99", figure: "ttftP99Ms", limit: "ttftMs", frontier: "ttft" },
  { title: "TPOT p99", figure: "tpotP99Ms", limit: "tpotMs", frontier: "tpot" },
] as const;

export function servingTrialPlots(tuning: ServingTuning, sources: string[]): Plot[] {
  const plots = [...TAILS.map((tail) => tailPlot(tuning, tail, sources)), scorePlot(tuning, sources)];
  return plots.filter(({ series }) => series.length > 0);
}

function tailPlot(tuning: ServingTuning, tail: (typeof TAILS)[number], sources: string[]): Plot {
  const { trials, limits, frontier } = tuning;
  const placeOf: PlaceOf = ({ figures }) => {
    const x = figures?.outputTokensPerS;
    const y = figures?.[tail.figure];
    if (x === undefined || y === undefined) return undefined;
    return { x, y, figures: `${formatFigure(x)} tokens/s, ${formatFigure(y)} ms` };
  };
  const onFrontier = frontier[tail.frontier].flatMap(
    (number) => trials.find((each) => each.number === number) ?? [],
  );
  const places = trials.flatMap((trial) => placeOf(trial) ?? []);
  const left = min(places, ({ x }) => x) ?? 0;
  const top = Math.max(limits[tail.limit], max(places, ({ y }) => y) ?? 0);
  const shortage = tailShortage(trials.filter(({ score }) => score !== undefined));
  const notes = [
    "Down and to the right is better. No trial of the full load lies beyond the frontier.",
    shortage && `A p99 has ${shortage}.`,
    (limits.percentile ?? 99) !== 99 && `The search held the p${limits.percentile} to the limit.`,
    tuning.objective === "rate" && "Each trial is at the highest rate at which it met the limits.",
    undrawnNote(trials, placeOf),
  ];
  return {
    kind: "plot",
    title: `Throughput against ${tail.title}`,
    sources,
    x: { label: "Output throughput (tokens/s)", scale: "zoomed" },
    y: { label: `${tail.title} (ms)`, scale: "log-if-wide" },
    limit: limitAt(limits[tail.limit]),
    series: [...frontierSeries(onFrontier, placeOf, left, top), ...trialSeries(tuning, placeOf)],
    note: joinPresent(notes, " "),
  };
}

function scorePlot(tuning: ServingTuning, sources: string[]): Plot {
  const placeOf: PlaceOf = ({ number, score }) =>
    score === undefined ? undefined : { x: number, y: score, figures: `${formatFigure(score)} requests/s` };
  const firstConfirming = tuning.trials.find(({ phase }) => phase === "confirmation");
  const drawn = tuning.trials.filter(placeOf).map(({ number }) => number);
  // The line lies between two trials, so it needs a drawn one on each side.
  const isDivided =
    firstConfirming && drawn[0] < firstConfirming.number && drawn.includes(firstConfirming.number);
  return {
    kind: "plot",
    title: `${scoreTitle(tuning)} of each trial`,
    sources,
    x: { label: "Trial", scale: "steps" },
    y: { label: "requests/s", scale: "linear" },
    series: trialSeries(tuning, placeOf),
    verticalLines: isDivided
      ? [{ x: firstConfirming.number - 0.5, label: "The confirmation starts here" }]
      : [],
    note: joinPresent(
      [
        "This is what the search maximises. Short and failed trials have none.",
        isDivided && "The confirmation starts at the dashed line.",
      ],
      " ",
    ),
  };
}

function undrawnNote(trials: ServingTrial[], placeOf: PlaceOf): string | undefined {
  const count = trials.filter((trial) => !placeOf(trial)).length;
  if (count === 0) return undefined;
  return `${formatFigure(count)} of the ${formatFigure(trials.length)} trials gave no such figures.`;
}
