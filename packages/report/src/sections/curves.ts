// The two ways to draw a sweep: each main metric against the swept param, and latency against throughput.
import type { PlotPoint } from "@llmkit/charts";
import type { Case } from "@llmkit/results";
import { range } from "d3-array";
import { flawOf, isRate, mainMetrics, metricsOf, type NamedMetric, rangeOf, sourcesOf } from "../cases.js";
import { formatFigure, formatValue, isBytesKey, titleOf, titleWithUnit } from "../format.js";
import { MAX_SERIES, subsetNote } from "../legend.js";
import { getOwn, pickEvenly } from "../lists.js";
import type { BlockGroup, Plot } from "../outline-types.js";
import type { Sweep, SweepLine } from "../sweeps.js";

const MAX_PLOTS_PER_METRIC = 3;
/** With more lines, labels on the first line's points would lie on top of the other lines. */
const MAX_LINES_WITH_LABELS = 2;

type PlotFrame = Pick<Plot, "title" | "x" | "y">;

export function sweepPlots(sweep: Sweep): BlockGroup {
  const { title, param, lines } = sweep;
  const blocks = mainMetrics(lines[0].cases[0]).flatMap(({ name, metric }) => {
    const frame: PlotFrame = {
      title: `${titleOf(name)} by ${param}`,
      x: { label: param, scale: "steps", isBytes: isBytesKey(param) },
      y: { label: metric.unit, scale: metric.unit === "ms" ? "log-if-wide" : "linear" },
    };
    return plotLines(lines, frame, (each) => pointOf(each, Number(each.params[param]), name));
  });
  return { title, blocks };
}

export function tradeOffPlots(sweep: Sweep): BlockGroup {
  const [first] = sweep.lines[0].cases;
  const rates = mainMetrics(first).filter(isRate);
  const blocks = rates.flatMap((rate) =>
    latenciesFor(rate, first).flatMap((latency) => plotLatencyAgainstRate(sweep, latency, rate)),
  );
  return { title: sweep.title, blocks };
}

function plotLatencyAgainstRate({ param, lines }: Sweep, latency: NamedMetric, rate: NamedMetric): Plot[] {
  const frame: PlotFrame = {
    title: `${titleOf(latency.name)}, as ${param} rises`,
    x: { label: titleWithUnit(rate.name, rate.metric), scale: "linear" },
    y: { label: latency.metric.unit, scale: "log-if-wide" },
  };
  return plotLines(lines, frame, (each, line) => {
    const { value, unit } = each.metrics[rate.name];
    const point = pointOf(each, value, latency.name, `${formatFigure(value)} ${unit}, `);
    const isLabelled = line === lines[0] && lines.length <= MAX_LINES_WITH_LABELS;
    return point && isLabelled ? { ...point, label: formatValue(param, each.params[param]) } : point;
  });
}

/** The main latencies, or else the median whose name starts like the rate's, as `read_p50_ms` does for a read rate. */
function latenciesFor(rate: NamedMetric, each: Case): NamedMetric[] {
  const isLatency = ({ metric }: NamedMetric): boolean => metric.unit === "ms" && metric.better === "lower";
  const main = mainMetrics(each).filter(isLatency);
  if (main.length > 0) return main;
  const firstWord = (name: string): string => name.split("_")[0];
  return metricsOf(each)
    .filter(isLatency)
    .filter(({ name, metric }) => metric.percentile === 50 && firstWord(name) === firstWord(rate.name));
}

/** Gives undefined if the case lacks the metric. */
function pointOf(each: Case, x: number, metricName: string, hintPrefix = ""): PlotPoint | undefined {
  const metric = getOwn(each.metrics, metricName);
  if (!metric) return undefined;
  const flaw = flawOf(each);
  const hint = `${each.name}: ${hintPrefix}${formatFigure(metric.value)} ${metric.unit}${flaw ? ` (${flaw})` : ""}`;
  return { x, y: metric.value, range: rangeOf(metric), hint, isFlawed: flaw !== undefined };
}

/** Shares the lines evenly among as few plots as have enough colours for them. */
function plotLines(
  lines: SweepLine[],
  frame: PlotFrame,
  pointFor: (each: Case, line: SweepLine) => PlotPoint | undefined,
): Plot[] {
  const drawn = pickEvenly(lines, MAX_PLOTS_PER_METRIC * MAX_SERIES);
  const plotCount = Math.ceil(drawn.length / MAX_SERIES);
  const linesPerPlot = Math.ceil(drawn.length / plotCount);
  return range(0, drawn.length, linesPerPlot).map((start) => {
    const plotted = drawn.slice(start, start + linesPerPlot);
    return {
      kind: "plot",
      ...frame,
      sources: sourcesOf(plotted.flatMap(({ cases }) => cases)),
      note: subsetNote(drawn, lines, "lines"),
      series: plotted.map((line) => ({
        name: line.name,
        hasDots: true,
        lines: [line.cases.flatMap((each) => pointFor(each, line) ?? [])],
      })),
    };
  });
}
