// The series of a plot of tune-serving's trials: the trials by the part that they played, and their frontier.
import { flagsText } from "../flag-sets.js";
import { joinPresent } from "../format.js";
import type { HintedPoint, Series } from "../outline-types.js";
import { bestSetName, hasWinner, isBest, type ServingTrial, type ServingTuning } from "../serving-tuning.js";

/** The palette's blue, orange, purple, grey and light blue. Green and red are kept for the winner and for failures. */
const COLOURS = { candidate: 0, defaults: 1, bestCandidate: 3, frontier: 7, short: 6 };

/** A trial's place in a plot and its figures in words, or undefined if it lacks them. */
export type PlaceOf = (trial: ServingTrial) => { x: number; y: number; figures: string } | undefined;

/**
 * The frontier is a staircase through its trials, which come from the lowest latency up. Every place to its left or
 * above it is beaten by one of them. It starts at the plot's `left` and ends at its `top`, so that a frontier of one
 * trial shows too.
 */
export function frontierSeries(
  trials: ServingTrial[],
  placeOf: PlaceOf,
  left: number,
  top: number,
): Series[] {
  const points = pointsOf(trials, placeOf);
  if (points.length === 0) return [];
  const corner = (x: number, y: number): HintedPoint => ({ x, y, hint: "" });
  const stairs = points.flatMap((point, at) => [point, corner(point.x, points[at + 1]?.y ?? top)]);
  return [
    { name: "frontier", colourIndex: COLOURS.frontier, lines: [[corner(left, points[0].y), ...stairs]] },
  ];
}

/** The defaults and the best flag set come last, so that no other dot covers theirs. */
export function trialSeries(tuning: ServingTuning, placeOf: PlaceOf): Series[] {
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
  const bestColour = hasWinner(tuning) ? { tone: "good" as const } : { colourIndex: COLOURS.bestCandidate };
  const series: Series[] = [
    {
      ...scatter(
        "other flags",
        others.filter(({ isShort }) => !isShort),
      ),
      colourIndex: COLOURS.candidate,
    },
    {
      ...scatter(
        "short trials",
        others.filter(({ isShort }) => isShort),
      ),
      colourIndex: COLOURS.short,
    },
    { ...scatter("cannot win", failed), tone: "bad" },
    { ...scatter("defaults", ofDefaults, typicalTrial(ofDefaults)), colourIndex: COLOURS.defaults },
    { ...scatter(bestName, ofBest, typicalTrial(ofBest)), ...bestColour },
  ];
  return series.filter(({ lines }) => lines[0].length > 0);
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
