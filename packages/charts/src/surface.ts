import { max, maxIndex, min } from "d3-array";
import { interpolateViridis } from "d3-scale-chromatic";
import Delaunator from "delaunator";
import { type Axis, axisOf } from "./axis.js";
import { checkFinite } from "./error.js";
import { colours, dot, facet, type Heading, line, type Position, page, text } from "./svg.js";

/** Where the origin is drawn, and where a unit along each axis leads from there. It is the nearest corner. */
const ORIGIN: Position = [440, 665];
const [ALONG_X, ALONG_Y, ALONG_Z]: Position[] = [
  [450, -110],
  [-310, -150],
  [0, -310],
];
/** About this many facets are drawn, so that the colour changes smoothly. */
const FACETS = 1200;

type Point = readonly [x: number, y: number, z: number];

export interface SurfaceChart extends Heading {
  points: readonly { x: number; y: number; z: number }[];
  labels: { x: string; y: string; z: string };
}

/** The points, with flat triangles between them. Nothing is drawn beyond them, and points on one line get no surface. */
export function surfaceChart(chart: SurfaceChart): string {
  checkFinite(chart.points.flatMap(({ x, y, z }) => [x, y, z]));
  const [xs, ys, zs] = (["x", "y", "z"] as const).map((name) => chart.points.map((point) => point[name]));
  // The surface rises away from the viewer, so that its peak hides nothing.
  const axes = [axisOf(xs, fallsWith(zs, xs)), axisOf(ys, fallsWith(zs, ys)), axisOf(zs)];
  const points = chart.points.map(
    ({ x, y, z }): Point => [axes[0].place(x), axes[1].place(y), axes[2].place(z)],
  );
  return page(chart, [
    ...frame(axes, chart.labels),
    ...surface(points),
    ...points.map((point) => dot(project(point))),
  ]);
}

/** Whether the highest point lies in the lower half of an axis. */
function fallsWith(heights: number[], along: number[]): boolean {
  return along[maxIndex(heights)] < (Number(min(along)) + Number(max(along))) / 2;
}

function project([x, y, z]: Point, dx = 0, dy = 0): Position {
  const [across, down] = [0, 1].map((at) => ORIGIN[at] + x * ALONG_X[at] + y * ALONG_Y[at] + z * ALONG_Z[at]);
  return [across + dx, down + dy];
}

/** The floor, the two far walls, and the three labelled edges. */
function frame([xAxis, yAxis, zAxis]: Axis[], labels: SurfaceChart["labels"]): string[] {
  const path = (stroke: string, ...points: Point[]): string =>
    line(
      points.map((point) => project(point)),
      stroke,
    );
  const slope = ([across, down]: Position): number => (180 / Math.PI) * Math.atan(down / across);
  return [
    ...xAxis.ticks.flatMap(({ at, label }) => [
      path(colours.grid, [at, 0, 0], [at, 1, 0], [at, 1, 1]),
      text(project([at, 0, 0], 6, 16), label, { anchor: "start" }),
    ]),
    ...yAxis.ticks.flatMap(({ at, label }) => [
      path(colours.grid, [0, at, 0], [1, at, 0], [1, at, 1]),
      text(project([0, at, 0], -8, 16), label, { anchor: "end" }),
    ]),
    ...zAxis.ticks.flatMap(({ at, label }) => [
      path(colours.grid, [0, 1, at], [1, 1, at], [1, 0, at]),
      text(project([0, 1, at], -10, -4), label, { anchor: "end" }),
    ]),
    path(colours.ink, [1, 0, 0], [0, 0, 0], [0, 1, 0], [0, 1, 1]),
    text(project([0.5, 0, 0], 25, 58), labels.x, { size: 16, turn: slope(ALONG_X) }),
    text(project([0, 0.5, 0], -62, 56), labels.y, { size: 16, turn: slope(ALONG_Y) }),
    text(project([0, 1, 0.5], -95), labels.z, { size: 16, turn: -90 }),
  ];
}

function surface(points: Point[]): string[] {
  const { triangles } = Delaunator.from(points.map(([x, y]) => [x, y]));
  const count = triangles.length / 3;
  const cuts = Math.max(1, Math.min(24, Math.round(Math.sqrt(FACETS / count))));
  const facets = Array.from({ length: count }, (_, index) =>
    subdivide(
      [0, 1, 2].map((corner) => points[triangles[3 * index + corner]]),
      cuts,
    ),
  ).flat();
  const heights = points.map(([, , z]) => z);
  const [low = 0, high = 0] = [min(heights), max(heights)];
  const mean = (corners: Point[], of: (point: Point) => number): number =>
    corners.reduce((sum, each) => sum + of(each), 0) / 3;
  // The far facets go first, so that the near ones cover them.
  const depth = (corners: Point[]): number => mean(corners, ([x, y]) => -ALONG_Y[0] * x + ALONG_X[0] * y);
  return facets
    .sort((a, b) => depth(b) - depth(a))
    .map((corners) => {
      const height = (mean(corners, ([, , z]) => z) - low) / (high - low || 1);
      return facet(
        corners.map((corner) => project(corner)),
        interpolateViridis(height),
      );
    });
}

/** Into `cuts` squared triangles. */
function subdivide([a, b, c]: Point[], cuts: number): Point[][] {
  const at = (i: number, j: number): Point => {
    const [x, y, z] = [0, 1, 2].map((k) => a[k] + (i * (b[k] - a[k]) + j * (c[k] - a[k])) / cuts);
    return [x, y, z];
  };
  const triangles: Point[][] = [];
  for (let i = 0; i < cuts; i++) {
    for (let j = 0; i + j < cuts; j++) {
      triangles.push([at(i, j), at(i + 1, j), at(i, j + 1)]);
      if (i + j < cuts - 1) triangles.push([at(i + 1, j), at(i + 1, j + 1), at(i, j + 1)]);
    }
  }
  return triangles;
}
