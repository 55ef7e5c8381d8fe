// The two ways to draw a sweep: each figure against the param, and latency against throughput.
import type { Case } from "@llmkit/results";
import { range } from "d3-array";
import { flawOf, isRate, leadMetrics, type Named, own, rangeOf, sourcesOf, spread } from "../cases.js";
import type { Group, Mark, Plot } from "../model.js";
import { MOST_SERIES, shownOf } from "../series.js";
import type { Line, Sweep } from "../sweeps.js";
import { figure, isBytes, labelOf, titleOf, valueText } from "../words.js";

const MOST_LINES = 3 * MOST_SERIES;

export function sweepPlots(sweep: Sweep): Group {
  const { title, param, lines } = sweep;
  const blocks = leadMetrics(lines[0].cases[0]).flatMap(([name, metric]) =>
    plotsOf(
      sweep,
      {
        title: `${titleOf(name)} by ${param}`,
        x: { label: param, scale: "steps", isBytes: isBytes(param) },
        y: { label: metric.unit, scale: metric.unit === "ms" ? "wide" : "zero" },
      },
      (each) => markOf(each, Number(each.params[param]), name),
    ),
  );
  return { title, blocks };
}

export function tradeOffPlots(sweep: Sweep): Group {
  const { title, param, lines } = sweep;
  const [first] = lines[0].cases;
  const blocks = leadMetrics(first)
    .filter(isRate)
    .flatMap((rate) =>
      latenciesOf(first, rate).flatMap(([name, latency]) =>
        plotsOf(
          sweep,
          {
            title: `${titleOf(name)}, as ${param} rises`,
            x: { label: labelOf(...rate), scale: "zero" },
            y: { label: latency.unit, scale: "wide" },
          },
          (each, line) => {
            const { value, unit } = each.metrics[rate[0]];
            const isLabelled = line === lines[0] && lines.length <= 2;
            return markOf(each, value, name, `${figure(value)} ${unit}, `).map((mark) => ({
              ...mark,
              label: isLabelled ? valueText(param, each.params[param]) : undefined,
            }));
          },
        ),
      ),
    );
  return { title, blocks };
}

/** The primary times, or else the median that is named like the rate, as a read's is. */
function latenciesOf(each: Case, [rate]: Named): Named[] {
  const isTime = ([, { unit, better }]: Named): boolean => unit === "ms" && better === "lower";
  const primary = leadMetrics(each).filter(isTime);
  if (primary.length > 0) return primary;
  return Object.entries(each.metrics).filter(
    ([name, metric]) =>
      isTime([name, metric]) && metric.percentile === 50 && name.split("_")[0] === rate.split("_")[0],
  );
}

function markOf(each: Case, x: number, name: string, more = ""): Mark[] {
  const metric = own(each.metrics, name);
  if (!metric) return [];
  const flaw = flawOf(each);
  const hint = `${each.name}: ${more}${figure(metric.value)} ${metric.unit}${flaw ? ` (${flaw})` : ""}`;
  return [{ x, y: metric.value, range: rangeOf(metric), hint, flawed: flaw !== undefined }];
}

function plotsOf(
  { lines }: Sweep,
  frame: Pick<Plot, "title" | "x" | "y">,
  marksOf: (each: Case, line: Line) => Mark[],
): Plot[] {
  const shown = spread(lines, MOST_LINES);
  const size = Math.ceil(shown.length / Math.ceil(shown.length / MOST_SERIES));
  return range(0, shown.length, size).map((start) => {
    const own = shown.slice(start, start + size);
    return {
      kind: "plot",
      ...frame,
      sources: sourcesOf(own.flatMap(({ cases }) => cases)),
      note: shownOf(shown, lines, "lines"),
      series: own.map((line) => ({
        name: line.name,
        dots: true,
        lines: [line.cases.flatMap((each) => marksOf(each, line))],
      })),
    };
  });
}
