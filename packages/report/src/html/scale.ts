// Chooses the range and the ticks of a plot's axis. Positions are in percent of the axis' length.
import type { Scale, Tick } from "@llmkit/charts";
import { formatBytes } from "@llmkit/core";
import { extent, range } from "d3-array";
import { scaleLinear, scaleLog, scaleUtc } from "d3-scale";
import { needsExponent } from "../format.js";
import { unique } from "../lists.js";
import type { Axis } from "../outline-types.js";

export interface AxisScale extends Scale {
  isLog?: boolean;
}

/** d3 takes these as hints, and gives about as many round values. */
const LINEAR_TICK_COUNT = 5;
const TIME_TICK_COUNT = 4;
const MAX_LOG_TICKS = 8;
/** Four labels such as "512 GiB" always fit the width of a phone, so none is dropped and the ticks stay even. */
const MAX_DOUBLING_TICKS = 4;
/** A linear axis with more steps gets round ticks in place of the steps. */
const MAX_STEP_TICKS = 16;
const PERCENTILE_TICKS = [1, 10, 50, 90, 99, 99.9, 99.99];

/** Past this ratio of the highest value to the lowest, a linear axis would flatten the low values. */
const MAX_LINEAR_RATIO = 20;
/** A logarithmic axis reaches this factor beyond its values at each end. */
const LOG_MARGIN = 1.2;
/** 10 to this power is too large for a number. */
const OVERFLOWING_EXPONENT = 309;
/** The room that one character of a tick's label takes at phone width, in percent. */
const CHARACTER_WIDTH = 2.8;

/** An axis that starts at 0 reaches this factor beyond the highest value. */
const HEADROOM = 1.04;
/** A zoomed axis spans at least this share of the highest value. */
const MIN_ZOOMED_SPAN = 0.2;
/** Values that vary more than that get this share of their spread as a margin at each end. */
const ZOOMED_MARGIN = 0.08;
// Steps are taken to double if the highest is this many times the lowest, and their median lies this low in the range.
const MIN_DOUBLING_RATIO = 8;
const MAX_DOUBLING_MEDIAN_SHARE = 0.35;
// The first and last values stay clear of the plot's edges, in percent.
const STEP_AXIS_RANGE = [4, 96];
const TIME_AXIS_RANGE = [3, 97];

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;
/** Which part of "2026-01-31T14:05:09" a time axis shows. The first entry whose span the axis exceeds applies. */
const TIME_LABELS = [
  { spanMs: 300 * DAY_MS, start: 0, end: 10 }, // 2026-01-31
  { spanMs: 4 * DAY_MS, start: 5, end: 10 }, // 01-31
  { spanMs: DAY_MS / 2, start: 5, end: 16 }, // 01-31 14:05
  { spanMs: 4 * MINUTE_MS, start: 11, end: 16 }, // 14:05
];
const SHORTEST_TIME_LABEL = { start: 11, end: 19 }; // 14:05:09

const compactFormat = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });

export function scaleOf({ scale, isBytes = false }: Axis, values: number[]): AxisScale {
  const [min = 0, max = 0] = extent(values);
  switch (scale) {
    case "linear":
      return scaleFromZero(min, max);
    case "log-if-wide":
      return min > 0 && max > MAX_LINEAR_RATIO * min ? logScale(min, max) : scaleFromZero(min, max);
    case "zoomed":
      return zoomedScale(min, max);
    case "steps":
      return stepScale(values, isBytes);
    case "doubling":
      return doublingScale(min, max, isBytes);
    case "time":
      return timeScale(min, max);
    case "percentile":
      return percentileScale(min, max);
  }
}

function scaleFromZero(min: number, max: number): AxisScale {
  return roundedLinearScale(Math.min(0, min), Math.max(0, HEADROOM * max));
}

/** The axis has a minimum span, so that noise of a percent does not fill the chart as a regression would. */
function zoomedScale(min: number, max: number): AxisScale {
  const spread = max - min;
  const margin = Math.max(ZOOMED_MARGIN * spread, (MIN_ZOOMED_SPAN * Math.abs(max) - spread) / 2);
  const from = min < 0 ? min - margin : Math.max(0, min - margin);
  return roundedLinearScale(from, max + margin);
}

function roundedLinearScale(from: number, to: number): AxisScale {
  const place = scaleLinear([from, to > from ? to : from + 1], [0, 100]).nice(LINEAR_TICK_COUNT);
  return { place, ticks: numberTicks(place, place.ticks(LINEAR_TICK_COUNT)) };
}

function logScale(min: number, max: number): AxisScale {
  const from = min / LOG_MARGIN;
  const to = max * LOG_MARGIN;
  const place = scaleLog([from, to], [0, 100]);
  const exponents = range(Math.floor(Math.log10(from)), Math.min(OVERFLOWING_EXPONENT, Math.log10(to)));
  const candidates = exponents
    .flatMap((exponent) => ticksPerDecade(min, max).map((digit) => digit * 10 ** exponent))
    .filter((value) => value >= from && value <= to);
  const stride = Math.ceil(candidates.length / MAX_LOG_TICKS);
  const values = candidates.filter((_, at) => at % stride === 0);
  return { place, ticks: numberTicks(place, values), isLog: true };
}

/** The more decades an axis spans, the fewer ticks each gets. */
function ticksPerDecade(min: number, max: number): number[] {
  if (max > 2000 * min) return [1];
  return max > 100 * min ? [1, 3] : [1, 2, 5];
}

function stepScale(values: number[], isBytes: boolean): AxisScale {
  const steps = unique(values).sort((a, b) => a - b);
  const [min = 0, max = 0] = extent(steps);
  // Steps that double are even on a logarithmic axis. They are known by their wide range and their low median.
  const median = steps[Math.floor(steps.length / 2)];
  const hasLowMedian = median < min + MAX_DOUBLING_MEDIAN_SHARE * (max - min);
  const isLog = min > 0 && max >= MIN_DOUBLING_RATIO * min && hasLowMedian;
  const place = isLog ? scaleLog([min, max], STEP_AXIS_RANGE) : scaleLinear([min, max], STEP_AXIS_RANGE);
  const tickValues = isLog || steps.length <= MAX_STEP_TICKS ? steps : place.ticks(LINEAR_TICK_COUNT);
  const ticks =
    isBytes && min >= 0 ? ticksAt(place, tickValues, formatBytes) : numberTicks(place, tickValues);
  return { place, ticks: withoutOverlaps(ticks), isLog };
}

/** The values are above 0. */
function doublingScale(min: number, max: number, isBytes: boolean): AxisScale {
  const place = scaleLog([min, max], STEP_AXIS_RANGE);
  const exponents = range(Math.ceil(Math.log2(min)), Math.floor(Math.log2(max)) + 1);
  const stride = Math.ceil(exponents.length / MAX_DOUBLING_TICKS);
  const values = exponents.filter((_, at) => at % stride === 0).map((exponent) => 2 ** exponent);
  const ticks = isBytes ? ticksAt(place, values, formatBytes) : numberTicks(place, values);
  return { place, ticks: withoutOverlaps(ticks), isLog: true };
}

function timeScale(minMs: number, maxMs: number): AxisScale {
  const place = scaleUtc([minMs, maxMs], TIME_AXIS_RANGE);
  const { start, end } = TIME_LABELS.find(({ spanMs }) => maxMs - minMs > spanMs) ?? SHORTEST_TIME_LABEL;
  const labelOf = (ms: number): string => new Date(ms).toISOString().slice(start, end).replace("T", " ");
  const ticks = ticksAt(place, place.ticks(TIME_TICK_COUNT).map(Number), labelOf);
  return { place, ticks: withoutOverlaps(ticks) };
}

/** The axis ends at the nearest ticks that enclose the values. */
function percentileScale(min: number, max: number): AxisScale {
  const roundingError = 1e-9;
  const from = PERCENTILE_TICKS.findLast((percentile) => percentile <= min + roundingError) ?? min;
  const to = PERCENTILE_TICKS.find((percentile) => percentile >= max - roundingError) ?? max;
  const placeLogOdds = scaleLinear([logOdds(from), logOdds(to)], [0, 100]);
  const place = (percentile: number): number => placeLogOdds(logOdds(percentile));
  const values = PERCENTILE_TICKS.filter((percentile) => percentile >= from && percentile <= to);
  return { place, ticks: ticksAt(place, values, (percentile) => `p${percentile}`) };
}

function logOdds(percentile: number): number {
  return Math.log(percentile / (100 - percentile));
}

function ticksAt(place: Scale["place"], values: number[], labelOf: (value: number) => string): Tick[] {
  return values.map((value) => ({ at: place(value), label: labelOf(value) }));
}

/** `values` rise. Thousands are written as "2k" on an axis that reaches 10,000. */
function numberTicks(place: Scale["place"], values: number[]): Tick[] {
  const highest = values[values.length - 1];
  return ticksAt(place, values, (value) => {
    if (needsExponent(value)) return value.toExponential(1);
    if (Math.abs(value) < 1000 || highest < 10_000) return String(Number(value.toPrecision(4)));
    return compactFormat.format(value).replace("K", "k");
  });
}

/** Drops each tick whose label would touch the label before it. */
function withoutOverlaps(ticks: Tick[]): Tick[] {
  const kept: Tick[] = [];
  for (const tick of ticks) {
    const previous = kept.at(-1);
    if (!previous || tick.at - previous.at >= minDistance(previous, tick)) kept.push(tick);
  }
  return kept;
}

/** Labels are centred on their ticks, so half of each lies between two ticks. One more character is the gap. */
function minDistance(a: Tick, b: Tick): number {
  return CHARACTER_WIDTH * (1 + (a.label.length + b.label.length) / 2);
}
