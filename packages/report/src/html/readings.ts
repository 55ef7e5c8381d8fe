// The values of a plot's points, as the plot carries them for the page's script to read out.
import type { PlotPoint, Scale } from "@llmkit/charts";
import { formatFigure, oneLine } from "../format.js";
import type { Plot } from "../outline-types.js";

/** A point's place, in percent from the chart's top left corner, and its values. A tuple keeps the page small. */
export type ChartReading = [left: number, top: number, text: string];

export interface LineReadings {
  /** It is shown before each reading. */
  name: string;
  readings: ChartReading[];
}

export function plotReadings(
  { series, verticalLines = [] }: Plot,
  xScale: Scale,
  yScale: Scale,
): LineReadings[] {
  const readingOf = (point: PlotPoint): ChartReading => [
    roundPercent(xScale.place(point.x)),
    roundPercent(100 - yScale.place(point.y)),
    textOf(point),
  ];
  const ofSeries = series.flatMap(({ name, lines }) =>
    lines.map((line) => ({
      name: oneLine(name),
      readings: line.filter(({ hint }) => hint !== "").map(readingOf),
    })),
  );
  const events = verticalLines.map(
    ({ x, label }): ChartReading => [roundPercent(xScale.place(x)), 0, oneLine(label)],
  );
  return [...ofSeries, { name: "", readings: events }].filter(({ readings }) => readings.length > 0);
}

function textOf({ hint = "", range }: PlotPoint): string {
  const whisker = range ? `, from ${range.map(formatFigure).join(" to ")} over the repeats` : "";
  return oneLine(hint) + whisker;
}

/** One decimal of a percent is about a pixel. */
function roundPercent(percent: number): number {
  return Number(percent.toFixed(1));
}
