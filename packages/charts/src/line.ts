// A line chart as a picture of its own: a heading, two labelled axes, and a plot area.
import { linearScale } from "./axis.js";
import { checkFinite } from "./error.js";
import { drawPlotArea } from "./plot-area.js";
import {
  AXIS_LABEL_SIZE,
  COLOURS,
  type Heading,
  PAGE_HEIGHT,
  PAGE_WIDTH,
  page,
  polyline,
  TEXT_SIZE,
  text,
} from "./svg.js";

// The edges of the plot area on the page, in pixels.
const LEFT = 120;
const RIGHT = PAGE_WIDTH - 60;
const TOP = 100;
const BOTTOM = PAGE_HEIGHT - 80;

const STYLE = `<style>
.area text { font-size: ${TEXT_SIZE}px; text-anchor: middle; fill: ${COLOURS.ink}; }
.area text.y { text-anchor: end; }
.area .grid { stroke: ${COLOURS.grid}; }
.area path { fill: none; stroke: ${COLOURS.line}; stroke-width: 2; }
.area circle { fill: ${COLOURS.dot}; stroke: #fff; }
</style>`;

export interface LineChart extends Heading {
  points: readonly { x: number; y: number }[];
  labels: { x: string; y: string };
}

/** Draws the points, joined from left to right. */
export function lineChart(chart: LineChart): string {
  const { labels } = chart;
  checkFinite(chart.points.flatMap(({ x, y }) => [x, y]));
  const points = chart.points.map(({ x, y }) => ({ x, y })).sort((a, b) => a.x - b.x);
  const xs = points.map(({ x }) => x);
  const ys = points.map(({ y }) => y);
  const area = drawPlotArea({
    xScale: linearScale(xs, { length: 100 }),
    yScale: linearScale(ys, { length: 100 }),
    series: [{ className: "series", lines: [points], hasDots: true }],
    size: { width: RIGHT - LEFT, height: BOTTOM - TOP },
  });
  const axes = [
    { x: LEFT, y: TOP },
    { x: LEFT, y: BOTTOM },
    { x: RIGHT, y: BOTTOM },
  ];
  return page(chart, [
    STYLE,
    `<g class="area" transform="translate(${LEFT} ${TOP})">${area}</g>`,
    polyline(axes, COLOURS.ink),
    text({ x: (LEFT + RIGHT) / 2, y: BOTTOM + 50 }, labels.x, { size: AXIS_LABEL_SIZE }),
    text({ x: LEFT - 92, y: (TOP + BOTTOM) / 2 }, labels.y, { size: AXIS_LABEL_SIZE, degrees: -90 }),
  ]);
}
