// Draws a surface from one fixed side, in a parallel projection. Facets are painted from the back to the front
// (the painter's algorithm), so that the near ones cover the far ones.
import { type ColourKey, type Point, type SurfaceMesh, surfaceMesh } from "./mesh.js";
import {
  AXIS_LABEL_SIZE,
  COLOURS,
  dot,
  formatCoordinate,
  type Heading,
  type Position,
  page,
  polygon,
  polyline,
  text,
} from "./svg.js";

/** Where the cube's origin, which is its nearest corner, is drawn. */
const ORIGIN: Position = { x: 440, y: 665 };
// Where each axis of the cube leads from the origin, in pixels.
const X_AXIS: Position = { x: 450, y: -110 };
const Y_AXIS: Position = { x: -310, y: -150 };
const Z_AXIS: Position = { x: 0, y: -310 };

/** The colour key is an upright bar to the right of the cube, in pixels. */
const KEY = { left: 935, right: 955, top: 250, bottom: 480, labelGap: 14 };

export interface SurfaceChart extends Heading {
  points: readonly { x: number; y: number; z: number }[];
  labels: { x: string; y: string; z: string };
}

/** Draws the points with flat triangles between them, and nothing beyond them. Points on one line get no surface. */
export function surfaceChart(chart: SurfaceChart): string {
  const { ticks, points, facets, colourKey } = surfaceMesh(chart.points);
  const farthestFirst = facets.toSorted((a, b) => depthOf(b.corners) - depthOf(a.corners));
  return page(chart, [
    ...drawFrame(ticks, chart.labels),
    ...farthestFirst.map(({ corners, colour }) => polygon(corners.map(project), colour)),
    ...points.map(project).map(dot),
    ...drawColourKey(colourKey),
  ]);
}

function project([x, y, z]: Point): Position {
  return {
    x: ORIGIN.x + x * X_AXIS.x + y * Y_AXIS.x + z * Z_AXIS.x,
    y: ORIGIN.y + x * X_AXIS.y + y * Y_AXIS.y + z * Z_AXIS.y,
  };
}

/** The corners' mean distance along the line of sight, which is the direction on the floor that projects to no width. */
function depthOf(corners: Point[]): number {
  return corners.reduce((total, [x, y]) => total - Y_AXIS.x * x + X_AXIS.x * y, 0) / corners.length;
}

/** Draws the grid on the floor and on the two far walls, and the three labelled edges. */
function drawFrame([xTicks, yTicks, zTicks]: SurfaceMesh["ticks"], labels: SurfaceChart["labels"]): string[] {
  const size = AXIS_LABEL_SIZE;
  return [
    ...xTicks.flatMap(({ at, label }) => [
      path(COLOURS.grid, [at, 0, 0], [at, 1, 0], [at, 1, 1]),
      text(beside([at, 0, 0], { x: 6, y: 16 }), label, { anchor: "start" }),
    ]),
    ...yTicks.flatMap(({ at, label }) => [
      path(COLOURS.grid, [0, at, 0], [1, at, 0], [1, at, 1]),
      text(beside([0, at, 0], { x: -8, y: 16 }), label, { anchor: "end" }),
    ]),
    ...zTicks.flatMap(({ at, label }) => [
      path(COLOURS.grid, [0, 1, at], [1, 1, at], [1, 0, at]),
      text(beside([0, 1, at], { x: -10, y: -4 }), label, { anchor: "end" }),
    ]),
    path(COLOURS.ink, [1, 0, 0], [0, 0, 0], [0, 1, 0], [0, 1, 1]),
    text(beside([0.5, 0, 0], { x: 25, y: 58 }), labels.x, { size, degrees: degreesOf(X_AXIS) }),
    text(beside([0, 0.5, 0], { x: -62, y: 56 }), labels.y, { size, degrees: degreesOf(Y_AXIS) }),
    text(beside([0, 1, 0.5], { x: -95, y: 0 }), labels.z, { size, degrees: -90 }),
  ];
}

function drawColourKey({ colours, low, high }: ColourKey): string[] {
  const { left, right, top, bottom, labelGap } = KEY;
  const bandHeight = (bottom - top) / colours.length;
  const bands = colours.map((colour, band) => {
    const y = formatCoordinate(bottom - (band + 1) * bandHeight);
    const size = `width="${right - left}" height="${formatCoordinate(bandHeight)}"`;
    return `<rect x="${left}" y="${y}" ${size} fill="${colour}" stroke="${colour}"/>`;
  });
  const labelAt = (y: number, value: number): string =>
    text({ x: (left + right) / 2, y }, value.toLocaleString("en-US", { maximumSignificantDigits: 4 }));
  return [...bands, labelAt(top - labelGap, high), labelAt(bottom + labelGap, low)];
}

function path(stroke: string, ...points: Point[]): string {
  return polyline(points.map(project), stroke);
}

function beside(point: Point, offset: Position): Position {
  const { x, y } = project(point);
  return { x: x + offset.x, y: y + offset.y };
}

function degreesOf({ x, y }: Position): number {
  return (180 / Math.PI) * Math.atan(y / x);
}
