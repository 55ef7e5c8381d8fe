// The two ways to draw a sweep: each key figure against the swept param, and latency against throughput.
import type { Case } from "@llmkit/results";
import { max } from "d3-array";
import { flawOf, isRate, mainMetrics, type NamedMetric, rangeOf, sourcesOf } from "../cases.js";
import {
  formatFigure,
  formatValue,
  inSentence,
  isBytesKey,
  joinPresent,
  titleOf,
  titleWithUnit,
} from "../format.js";
import { isLatency, keyFiguresOfAny, sampleShortage, subjectOf } from "../key-figures.js";
import { keyTitle, keyTitleWithUnit } from "../key-titles.js";
import { COLOUR_COUNT, shareAmongPlots, subsetNote } from "../legend.js";
import { limitLine } from "../limits.js";
import { getOwn } from "../lists.js";
import type { BlockGroup, HintedPoint, Plot } from "../outline-types.js";
import type { Sweep, SweepLine } from "../sweeps.js";

/** With more lines, labels on the first line's points would lie on top of the other lines. */
const MAX_LINES_WITH_LABELS = 2;
/** A limit that is more than this many times the highest point would flatten the lines, so it is only named. */
const MAX_LIMIT_RATIO = 5;

/** A plot of one figure of a sweep's cases. */
interface SweepPlot extends Pick<Plot, "title" | "x"> {
  figure: NamedMetric;
  /** Gives a case's x, and what its hint and its label say of that. */
  placeOf(each: Case, line: SweepLine): { x: number; hint?: string; label?: string };
}

export function sweepPlots(sweep: Sweep): BlockGroup {
  const { title, param } = sweep;
  const blocks = figuresOf(sweep).flatMap((figure) =>
    plotsOf(sweep, {
      title: `${titleOf(figure.name)} by ${inSentence(keyTitle(param))}`,
      x: { label: keyTitleWithUnit(param), scale: "steps", isBytes: isBytesKey(param) },
      figure,
      placeOf: (each) => ({ x: Number(each.params[param]) }),
    }),
  );
  // In pairs, the goodput stands beside the throughput, and each tail beside its median.
  return { title, blocks, hasPairs: blocks.length % 2 === 0 };
}

export function tradeOffPlots(sweep: Sweep): BlockGroup {
  const rates = mainMetrics(sweep.lines[0].cases[0]).filter(isRate);
  const latencies = figuresOf(sweep).filter(isLatency);
  const blocks = rates.flatMap((rate) =>
    latenciesFor(rate, rates, latencies).flatMap((latency) => plotLatencyAgainstRate(sweep, latency, rate)),
  );
  return { title: sweep.title, blocks };
}

function figuresOf({ lines }: Sweep): NamedMetric[] {
  return keyFiguresOfAny(lines.flatMap(({ cases }) => cases));
}

/** Where a case has a read rate and a write rate, each goes with its own latencies. */
function latenciesFor(rate: NamedMetric, rates: NamedMetric[], latencies: NamedMetric[]): NamedMetric[] {
  const rateSubjects = rates.map(subjectOf);
  return latencies.filter(
    (latency) => subjectOf(latency) === subjectOf(rate) || !rateSubjects.includes(subjectOf(latency)),
  );
}

function plotLatencyAgainstRate(sweep: Sweep, latency: NamedMetric, rate: NamedMetric): Plot[] {
  const { param, lines } = sweep;
  return plotsOf(sweep, {
    title: `${titleOf(latency.name)}, by ${inSentence(keyTitle(param))}`,
    x: { label: titleWithUnit(rate.name, rate.metric), scale: "linear" },
    figure: latency,
    placeOf(each, line) {
      const { value, unit } = each.metrics[rate.name];
      const isLabelled = line === lines[0] && lines.length <= MAX_LINES_WITH_LABELS;
      return {
        x: value,
        hint: `${formatFigure(value)} ${unit}`,
        label: isLabelled ? formatValue(param, each.params[param]) : undefined,
      };
    },
  });
}

/** A line has dots, which cannot be dashed, so a plot holds only as many lines as there are colours. */
function plotsOf(sweep: Sweep, plot: SweepPlot): Plot[] {
  const { name, metric } = plot.figure;
  const groups = shareAmongPlots(sweep.lines, COLOUR_COUNT);
  return groups.map((lines) => {
    const cases = lines.flatMap((line) => line.cases);
    const shortCount = cases.filter((each) => shortageOf(each, name)).length;
    // The limits hold the tail, so a median below them would seem to pass when it may not.
    const limit = name.endsWith("_p50_ms") ? undefined : limitLine(name, cases);
    const highest = max(cases, ({ metrics }) => getOwn(metrics, name)?.value) ?? 0;
    const isLimitFar = limit !== undefined && limit.y > MAX_LIMIT_RATIO * highest;
    const notes = [
      isLimitFar && `The limit of ${formatFigure(limit.y)} ms is far above.`,
      subsetNote(groups.flat(), sweep.lines, "lines"),
      cases.some((each) => sweep.bestCases.includes(each)) &&
        "The ring marks the best case within the limits.",
      shortCount > 0 && `${shortCount} of the ${cases.length} cases had too few samples for this percentile.`,
    ];
    return {
      kind: "plot",
      title: plot.title,
      sources: sourcesOf(cases),
      note: joinPresent(notes, " ") || undefined,
      x: plot.x,
      y: { label: metric.unit, scale: metric.unit === "ms" ? "log-if-wide" : "linear" },
      limit: isLimitFar ? undefined : limit,
      series: lines.map((line) => ({
        name: line.name,
        hasDots: true,
        lines: [line.cases.flatMap((each) => pointOf(each, line, sweep, plot) ?? [])],
      })),
    };
  });
}

/** Gives undefined if the case lacks the figure. */
function pointOf(each: Case, line: SweepLine, sweep: Sweep, plot: SweepPlot): HintedPoint | undefined {
  const metric = getOwn(each.metrics, plot.figure.name);
  if (!metric) return undefined;
  const { x, hint, label } = plot.placeOf(each, line);
  const flaw = flawOf(each);
  const figures = joinPresent([hint, `${formatFigure(metric.value)} ${metric.unit}`], ", ");
  const remarks = joinPresent([flaw, sampleShortage(each, metric)], ", ");
  return {
    x,
    y: metric.value,
    range: rangeOf(metric),
    label,
    hint: `${each.name}: ${figures}${remarks && ` (${remarks})`}`,
    isFlawed: flaw !== undefined,
    isRinged: sweep.bestCases.includes(each),
  };
}

function shortageOf(each: Case, metricName: string): string | undefined {
  const metric = getOwn(each.metrics, metricName);
  return metric && sampleShortage(each, metric);
}
