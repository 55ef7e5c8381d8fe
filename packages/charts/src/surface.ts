import { type Point, type SurfaceMesh, surfaceMesh } from "./mesh.js";
import { colours, dot, facet, type Heading, line, type Position, page, text } from "./svg.js";

/** Where the origin is drawn, and where a unit along each axis leads from there. It is the nearest corner. */
const ORIGIN: Position = [440, 665];
const [ALONG_X, ALONG_Y, ALONG_Z]: Position[] = [
  [450, -110],
  [-310, -150],
  [0, -310],
];

export interface SurfaceChart extends Heading {
  points: readonly { x: number; y: number; z: number }[];
  labels: { x: string; y: string; z: string };
}

/** The points, with flat triangles between them. Nothing is drawn beyond them, and points on one line get no surface. */
export function surfaceChart(chart: SurfaceChart): string {
  const { ticks, points, facets } = surfaceMesh(chart.points);
  // The far facets go first, so that the near ones cover them.
  const depth = (corners: Point[]): number =>
    corners.reduce((sum, [x, y]) => sum - ALONG_Y[0] * x + ALONG_X[0] * y, 0) / corners.length;
  return page(chart, [
    ...frame(ticks, chart.labels),
    ...facets
      .sort((a, b) => depth(b.corners) - depth(a.corners))
      .map(({ corners, colour }) =>
        facet(
          corners.map((corner) => project(corner)),
          colour,
        ),
      ),
    ...points.map((point) => dot(project(point))),
  ]);
}

function project([x, y, z]: Point, dx = 0, dy = 0): Position {
  const [across, down] = [0, 1].map((at) => ORIGIN[at] + x * ALONG_X[at] + y * ALONG_Y[at] + z * ALONG_Z[at]);
  return [across + dx, down + dy];
}

/** The floor, the two far walls, and the three labelled edges. */
function frame([xTicks, yTicks, zTicks]: SurfaceMesh["ticks"], labels: SurfaceChart["labels"]): string[] {
  const path = (stroke: string, ...points: Point[]): string =>
    line(
      points.map((point) => project(point)),
      stroke,
    );
  const slope = ([across, down]: Position): number => (180 / Math.PI) * Math.atan(down / across);
  return [
    ...xTicks.flatMap(({ at, label }) => [
      path(colours.grid, [at, 0, 0], [at, 1, 0], [at, 1, 1]),
      text(project([at, 0, 0], 6, 16), label, { anchor: "start" }),
    ]),
    ...yTicks.flatMap(({ at, label }) => [
      path(colours.grid, [0, at, 0], [1, at, 0], [1, at, 1]),
      text(project([0, at, 0], -8, 16), label, { anchor: "end" }),
    ]),
    ...zTicks.flatMap(({ at, label }) => [
      path(colours.grid, [0, 1, at], [1, 1, at], [1, 0, at]),
      text(project([0, 1, at], -10, -4), label, { anchor: "end" }),
    ]),
    path(colours.ink, [1, 0, 0], [0, 0, 0], [0, 1, 0], [0, 1, 1]),
    text(project([0.5, 0, 0], 25, 58), labels.x, { size: 16, turn: slope(ALONG_X) }),
    text(project([0, 0.5, 0], -62, 56), labels.y, { size: 16, turn: slope(ALONG_Y) }),
    text(project([0, 1, 0.5], -95), labels.z, { size: 16, turn: -90 }),
  ];
}
