import { axisOf } from "./axis.js";
import { checkFinite } from "./error.js";
import { colours, dot, HEIGHT, type Heading, line, type Position, page, text, WIDTH } from "./svg.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [120, WIDTH - 60, 100, HEIGHT - 80];

export interface LineChart extends Heading {
  points: readonly { x: number; y: number }[];
  labels: { x: string; y: string };
}

/** The points, joined from left to right. */
export function lineChart(chart: LineChart): string {
  const { points, labels } = chart;
  checkFinite(points.flatMap(({ x, y }) => [x, y]));
  const [across, up] = [axisOf(points.map(({ x }) => x)), axisOf(points.map(({ y }) => y))];
  const at = (x: number, y: number, dx = 0, dy = 0): Position => [
    LEFT + x * (RIGHT - LEFT) + dx,
    BOTTOM - y * (BOTTOM - TOP) + dy,
  ];
  const marks = [...points].sort((a, b) => a.x - b.x).map(({ x, y }) => at(across.place(x), up.place(y)));
  return page(chart, [
    ...across.ticks.flatMap((tick) => [
      line([at(tick.at, 0), at(tick.at, 1)], colours.grid),
      text(at(tick.at, 0, 0, 18), tick.label),
    ]),
    ...up.ticks.flatMap((tick) => [
      line([at(0, tick.at), at(1, tick.at)], colours.grid),
      text(at(0, tick.at, -10), tick.label, { anchor: "end" }),
    ]),
    line([at(0, 1), at(0, 0), at(1, 0)], colours.ink),
    text(at(0.5, 0, 0, 50), labels.x, { size: 16 }),
    text(at(0, 0.5, -92), labels.y, { size: 16, turn: -90 }),
    line(marks, colours.line, 2),
    ...marks.map(dot),
  ]);
}
