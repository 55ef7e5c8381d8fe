// Finds the runs that leave a steady history, with a prediction interval for one new value.
//
// The runs are taken in order. Each is tested against a baseline, the last 10 runs that did not depart, by
// Student's t on the logarithms. The noise is that between runs, which the repeats within one run understate.
// A run departs if it is at least 10% from the baseline and outside its 99% prediction interval.
//
// A run that departs stays out of the baseline. So one bad night does not widen the interval, and the second
// night of a regression is found as the first was. After 10 departures in a row, those runs are the baseline.
//
// Noise on a shared machine is often not normal: some runs are simply slow. So the newest run does not depart if
// the figure went as far and came back at least twice in the last 30 runs, and has not stayed longer this time.
//
// A baseline of under 3 runs, or a noisy one, can confirm little. A value that is 1.5 times beyond every run in it
// is still kept out of it, and reported as a possible regression.
//
// A slow drift moves the baseline along, and is not found.
import { differenceOfMeans } from "@llmkit/stats";
import { extent, mean, range } from "d3-array";

export const BASELINE_RUNS = 10;
/** The chance that steady noise is called a departure. A report shares it among all its trends. */
export const FALSE_ALARM_RATE = 0.01;
const MIN_BASELINE_RUNS = 3;
/** An excursion counts as usual noise if `MIN_EXCURSIONS` like it came and went within this many runs. */
const MEMORY_RUNS = 30;
const MIN_EXCURSIONS = 2;
/** An earlier excursion went as far as the newest run if it came within this ratio of it. */
const NEAR_RATIO = 1.05;
/** This is twice a gate's default tolerance, since runs on different days differ more than a gate's two sides. */
const MIN_RATIO = 1.1;
/** A value this far beyond every run of the baseline is reported even where no test can confirm it. */
const GROSS_RATIO = 1.5;

/** How a run stands against those before it. */
export interface NewestTest {
  /** The indices of the runs in its baseline. */
  baseline: number[];
  departure?: Departure;
}

export interface Departure {
  direction: "up" | "down";
  /** The chance that noise alone gives such a value. It is 1 where the baseline is too short to tell. */
  pValue: number;
  /** The value is far beyond every run of the baseline, whatever `pValue` says. */
  isGross: boolean;
  /** The index of the first of the runs in a row that departed in this direction. */
  since: number;
}

/** `earlier` has one value a run, oldest first. Without a newest value there is only the baseline. */
export function testNewest(earlier: readonly number[], newest: number | undefined): NewestTest {
  const values = newest === undefined ? earlier : [...earlier, newest];
  let baseline: number[] = [];
  let streak: Departure | undefined;
  for (const [at, value] of values.entries()) {
    const baselineValues = baseline.map((index) => values[index]);
    const found = testValue(baselineValues, value);
    streak = found && { ...found, since: streak?.direction === found.direction ? streak.since : at };
    if (at === earlier.length) {
      return { baseline, departure: streak && !isUsual(values, streak) ? streak : undefined };
    }

    const runsForNewLevel = baseline.length < MIN_BASELINE_RUNS ? MIN_BASELINE_RUNS : BASELINE_RUNS;
    if (!streak) {
      baseline = [...baseline, at].slice(-BASELINE_RUNS);
    } else if (at - streak.since + 1 >= runsForNewLevel) {
      baseline = range(streak.since, at + 1);
      streak = undefined;
    }
  }
  return { baseline };
}

/** Whether the last values are an excursion like earlier ones. */
function isUsual(values: readonly number[], { direction, since }: Departure): boolean {
  const newest = values[values.length - 1];
  const goesAsFar = (value: number): boolean =>
    (direction === "up" ? value > newest : value <= newest) || ratioOf(value, newest) <= NEAR_RATIO;
  const excursionLengths: number[] = [];
  let length = 0;
  for (const value of values.slice(Math.max(0, since - MEMORY_RUNS), since)) {
    if (goesAsFar(value)) {
      length++;
    } else if (length > 0) {
      excursionLengths.push(length);
      length = 0;
    }
  }
  return excursionLengths.length >= MIN_EXCURSIONS && values.length - since <= Math.max(...excursionLengths);
}

function testValue(baseline: number[], value: number): Omit<Departure, "since"> | undefined {
  const [min, max] = extent(baseline);
  if (min === undefined || max === undefined) return undefined;
  // A share such as goodput can be 0, which has no logarithm.
  const isPositive = min > 0 && value > 0;
  const scaled = isPositive ? baseline.map(Math.log) : baseline;
  const scaledMean = mean(scaled) as number;
  const centre = isPositive ? Math.exp(scaledMean) : scaledMean;
  if (ratioOf(value, centre) < MIN_RATIO) return undefined;

  const direction = value > centre ? "up" : "down";
  const edge = direction === "up" ? max : min;
  const isGross = (value > max || value < min) && ratioOf(value, edge) >= GROSS_RATIO;
  const scaledValue = isPositive ? Math.log(value) : value;
  const pValue = baseline.length >= MIN_BASELINE_RUNS ? differenceOfMeans(scaled, [scaledValue]).pValue : 1;
  return pValue < FALSE_ALARM_RATE || isGross ? { direction, pValue, isGross } : undefined;
}

/** The larger magnitude over the smaller, so that a halving counts as much as a doubling. */
function ratioOf(a: number, b: number): number {
  if (a === b) return 1;
  return Math.max(Math.abs(a), Math.abs(b)) / Math.min(Math.abs(a), Math.abs(b));
}
