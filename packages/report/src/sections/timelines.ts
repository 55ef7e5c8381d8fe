// The Timelines section: the rates in each second of a repeat, and the gauges that were sampled beside it.
import type { PlotPoint } from "@llmkit/charts";
import type { Case, Repeat } from "@llmkit/results";
import { greatest, least, range } from "d3-array";
import { mainMetrics, sourcesOf } from "../cases.js";
import { formatFigure, joinPresent, titleOf } from "../format.js";
import { legendOf, shareAmongPlots, subsetNote } from "../legend.js";
import { getOwn, pickEvenly, unique } from "../lists.js";
import type { HintedPoint, Plot } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";

const MAX_RATES = 4;
const MAX_GAUGES = 6;
const MAX_REPEATS = 5;
const MIN_POINTS = 3;
const MAX_POINTS = 300;
/** Prometheus counters only ever rise, so their timelines say little. */
const COUNTER_NAME = /_(total|sum|count|bucket|created)(\{|$)/;

interface Timeline {
  title: string;
  yLabel: string;
  /** Empty where it is not known. */
  unit: string;
  pointsOf(repeat: Repeat): PlotPoint[];
}

export function timelinePlots({ document: { cases } }: DetailedRun): Plot[] {
  const timelines = [...rateNames(cases).map(rateTimeline), ...changingGaugeNames(cases).map(gaugeTimeline)];
  return timelines.flatMap((timeline) => plotTimeline(timeline, cases));
}

/** The `perSecond` series behind the main metrics, or else any that the repeats have. */
function rateNames(cases: Case[]): string[] {
  const main = cases.flatMap(mainMetrics).flatMap(({ metric }) => metric.series ?? []);
  const all = cases.flatMap(({ repeats }) => repeats).flatMap(({ perSecond }) => Object.keys(perSecond));
  return unique(main.length > 0 ? main : all).slice(0, MAX_RATES);
}

function rateTimeline(name: string): Timeline {
  // A series' name ends with its unit, as in `output_tokens` and `read_gib`.
  const unit = name.replace(/.*_/, "").replace("gib", "GiB");
  return {
    title: `${titleOf(name).replace(/\bgib\b/i, "GiB")} a second`,
    yLabel: `${unit}/s`,
    unit: `${unit}/s`,
    pointsOf: (repeat) => wholeSeconds(repeat, name),
  };
}

/** A part of a second holds only a part of a second's amount, and would look like a stall. */
function wholeSeconds({ perSecond, spans, durationS }: Repeat, name: string): PlotPoint[] {
  const [startS, endS] = getOwn(spans, name) ?? [0, durationS];
  return (getOwn(perSecond, name) ?? []).flatMap((amount, second) =>
    second >= startS && second + 1 <= endS ? { x: second + 0.5, y: amount } : [],
  );
}

function changingGaugeNames(cases: Case[]): string[] {
  const firstValues = new Map<string, number>();
  const changing = new Set<string>();
  for (const { values } of cases.flatMap(({ repeats }) => repeats).flatMap(({ samples = [] }) => samples)) {
    for (const [name, value] of Object.entries(values)) {
      if (!firstValues.has(name)) firstValues.set(name, value);
      else if (firstValues.get(name) !== value && !COUNTER_NAME.test(name)) changing.add(name);
    }
  }
  return [...firstValues.keys()].filter((name) => changing.has(name)).slice(0, MAX_GAUGES);
}

/** A gauge's name starts with where it is from, as in `vllm:num_requests_waiting` and `gpu0:power_w`. */
function gaugeTimeline(name: string): Timeline {
  const gpu = /^gpu(\d+):/.exec(name)?.[1];
  const ownName = name.replace(/^[^:]*:(num_|n_)?/, "");
  const words = titleOf(ownName.replace(/tokens_seconds$/, "tokens_a_second"));
  return {
    title: gpu === undefined ? words : `${words}, GPU ${gpu}`,
    yLabel: `Sampled from ${name}`,
    unit: "",
    pointsOf: ({ samples = [] }) =>
      samples.flatMap(({ atS, values }) => (Object.hasOwn(values, name) ? { x: atS, y: values[name] } : [])),
  };
}

/** Gives no plot if no repeat has enough points. */
function plotTimeline(timeline: Timeline, cases: Case[]): Plot[] {
  const { title, yLabel, pointsOf } = timeline;
  const drawable = cases.filter(({ repeats }) =>
    repeats.some((repeat) => pointsOf(repeat).length >= MIN_POINTS),
  );
  const groups = shareAmongPlots(drawable);
  return groups.map((drawn) => {
    const hasMoreRepeats = drawn.some(({ repeats }) => repeats.length > MAX_REPEATS);
    const notes = [subsetNote(groups.flat(), drawable), hasMoreRepeats && `${MAX_REPEATS} repeats of each.`];
    return {
      kind: "plot",
      title,
      sources: sourcesOf(drawn),
      note: joinPresent(notes, " "),
      x: { label: "Seconds into the repeat", scale: "linear" },
      y: { label: yLabel, scale: "linear" },
      series: drawn.map((each) => ({ ...legendOf(each, cases), lines: linesOf(timeline, each.repeats) })),
    };
  });
}

function linesOf({ unit, pointsOf }: Timeline, repeats: Repeat[]): HintedPoint[][] {
  return pickEvenly(repeats, MAX_REPEATS).map((repeat) => {
    const prefix = repeats.length > 1 ? `repeat ${repeats.indexOf(repeat) + 1}, ` : "";
    return downsample(pointsOf(repeat)).map(({ x, y }) => ({
      x,
      y,
      hint: `${prefix}at ${Number(x.toFixed(1))} s: ${formatFigure(y)} ${unit}`.trim(),
    }));
  });
}

/** Keeps the lowest and the highest point of each stretch of a long line. A mean would hide a stall. */
function downsample(points: PlotPoint[]): PlotPoint[] {
  if (points.length <= MAX_POINTS) return points;
  const stretchLength = Math.ceil((2 * points.length) / MAX_POINTS);
  return range(0, points.length, stretchLength).flatMap((start) => {
    const stretch = points.slice(start, start + stretchLength);
    const lowest = least(stretch, ({ y }) => y);
    const highest = greatest(stretch, ({ y }) => y);
    return stretch.filter((point) => point === lowest || point === highest);
  });
}
