// The plots of tune-serving's trials: throughput against each tail latency, and the score of each launch in turn.
import { flagsText } from "../flag-sets.js";
import { formatFigure, joinPresent } from "../format.js";
import { limitAt } from "../limits.js";
import type { HintedPoint, Plot, Series } from "../outline-types.js";
import { bestSetName, isBest, type ServingTrial, type ServingTuning, scoreTitle } from "../serving-tuning.js";

const TAILS = [
  { title: "TTFT p99", figure: "ttftP99Ms", limit: "ttftMs", frontier: "ttft" },
  { title: "TPOT p99", figure: "tpotP99Ms", limit: "tpotMs", frontier: "tpot" },
] as const;

/** The palette's blue, orange, purple, grey and light blue. Green and red are kept for the winner and for failures. */
const COLOURS = { candidate: 0, defaults: 1, bestCandidate: 3, frontier: 7, short: 6 };

/** A trial's place in a plot and its figures in words, or undefined if it lacks them. */
type PlaceOf = (trial: ServingTrial) => { x: number; y: number; figures: string } | undefined;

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
  const frontierSeries: Series = {
    name: "frontier",
    colourIndex: COLOURS.frontier,
    lines: [pointsOf(onFrontier, placeOf)],
  };
  const notes = [
    "No trial of the full load beats one on the frontier in both figures.",
    onFrontier.length === 1 &&
      `Trial ${onFrontier[0].number} beats all the others, so the frontier is one point.`,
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
    series: [frontierSeries, ...trialSeries(tuning, placeOf)].filter(hasPoints),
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
    series: trialSeries(tuning, placeOf).filter(hasPoints),
    verticalLines: isDivided
      ? [{ x: firstConfirming.number - 0.5, label: "The confirmation starts here" }]
      : [],
    note: joinPresent(
      ["This is what the search maximises.", isDivided && "The confirmation starts at the dashed line."],
      " ",
    ),
  };
}

/** The defaults and the best flag set come last, so that no other dot covers theirs. */
function trialSeries(tuning: ServingTuning, placeOf: PlaceOf): Series[] {
  const passed = tuning.trials.filter(({ outcome }) => outcome === "passed");
  const failed = tuning.trials.filter(({ outcome }) => outcome !== "passed");
  const ofDefaults = passed.filter(({ flags }) => flags === null);
  const ofBest = passed.filter((trial) => trial.flags !== null && isBest(trial, tuning));
  const others = passed.filter((trial) => trial.flags !== null && !isBest(trial, tuning));
  const scatter = (name: string, trials: ServingTrial[], ringed?: ServingTrial): Series => ({
    name,
    hasDots: true,
    isScatter: true,
    lines: [pointsOf(trials, placeOf, ringed && { trial: ringed, label: name })],
  });
  const bestName = bestSetName(tuning);
  const bestColour =
    bestName === "winner" ? { tone: "good" as const } : { colourIndex: COLOURS.bestCandidate };
  return [
    {
      ...scatter(
        "other flags",
        others.filter(({ isShort }) => !isShort),
      ),
      colourIndex: COLOURS.candidate,
    },
    {
      ...scatter(
        "other flags, short trial",
        others.filter(({ isShort }) => isShort),
      ),
      colourIndex: COLOURS.short,
    },
    { ...scatter("cannot win", failed), tone: "bad" },
    { ...scatter("defaults", ofDefaults, typicalTrial(ofDefaults)), colourIndex: COLOURS.defaults },
    { ...scatter(bestName, ofBest, typicalTrial(ofBest)), ...bestColour },
  ];
}

/** The trial with the median score, of the confirmation if there is one. The luckiest would overstate the gain. */
function typicalTrial(trials: ServingTrial[]): ServingTrial | undefined {
  const confirming = trials.filter(({ phase }) => phase === "confirmation");
  const byScore = (confirming.length > 0 ? confirming : trials).toSorted(
    (a, b) => (a.score ?? 0) - (b.score ?? 0),
  );
  return byScore.at(Math.floor((byScore.length - 1) / 2));
}

/** The points run from left to right, as the arrow keys do. */
function pointsOf(
  trials: ServingTrial[],
  placeOf: PlaceOf,
  ring?: { trial: ServingTrial; label: string },
): HintedPoint[] {
  const points = trials.flatMap((trial) => {
    const place = placeOf(trial);
    if (!place) return [];
    const isRinged = trial === ring?.trial;
    const name = joinPresent([`trial ${trial.number}`, trial.flags !== null && flagsText(trial.flags)], ", ");
    const failure = trial.outcome === "passed" ? "" : ` (${trial.outcome})`;
    const hint = `${name}: ${place.figures}${failure}`;
    return { x: place.x, y: place.y, hint, isRinged, label: isRinged ? ring.label : undefined };
  });
  return points.sort((a, b) => a.x - b.x);
}

function undrawnNote(trials: ServingTrial[], placeOf: PlaceOf): string | undefined {
  const count = trials.filter((trial) => !placeOf(trial)).length;
  if (count === 0) return undefined;
  return `${formatFigure(count)} of the ${formatFigure(trials.length)} trials gave no such figures.`;
}

function hasPoints({ lines }: Series): boolean {
  return lines.some(({ length }) => length > 0);
}
