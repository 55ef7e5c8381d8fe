// Draws a surface from any angle, in a parallel projection. Facets are painted from the back to the front (the
// painter's algorithm), so that the near ones cover the far ones.
//
// This file runs in Node for the first view, and in the page for each later one, so it imports no package's code.
import type { Facet, Point, SurfaceMesh, Tick } from "@llmkit/charts";
import { escapeHtml } from "./escape.js";
import type { ChartReading } from "./readings.js";
import { type AxisLabels, CHARACTER_WIDTH, fitLabels, type SurfaceLabel } from "./surface-labels.js";

export interface LabelledMesh extends Omit<SurfaceMesh, "colourKey"> {
  /** The names of the x, y and z axes. */
  labels: string[];
  /** One for each point. */
  hints: string[];
}

export interface View {
  /** The angle about the vertical axis, in radians. */
  turn: number;
  /** How far the eye looks down from the horizon, in radians. */
  tilt: number;
}

export const FIRST_VIEW: View = { turn: 0.7, tilt: 0.4 };
const VIEW_WIDTH = 440;
const VIEW_HEIGHT = 370;
export const VIEW_BOX = `0 0 ${VIEW_WIDTH} ${VIEW_HEIGHT}`;

// Lengths are in the units of the view box. The cube is a little right of centre, to leave room for the z labels.
const CENTRE_X = 232;
const CENTRE_Y = 160;
const CUBE_WIDTH = 200;
/** The cube's height as a share of its width. */
const CUBE_HEIGHT = 0.85;
/** The whole drawing is squeezed vertically by this factor, so that it fits the view box at every tilt. */
const VERTICAL_SCALE = 0.92;

/** An edge that looks shorter is seen nearly end on, and its labels would pile up. */
const MIN_LABELLED_EDGE = 0.4 * CUBE_WIDTH;
/** How far a tick's label stands from its edge. */
const TICK_LABEL_DISTANCE = 13;
/** How far an axis' name stands beyond its ticks' labels. */
const AXIS_NAME_DISTANCE = 25;
/** Where a label of the z axis stands, from its point on the edge. */
const Z_TICK_OFFSET: Offset = { x: -7, y: -4 };

interface Offset {
  x: number;
  y: number;
}

interface Projected extends Offset {
  /** It grows away from the eye. */
  depth: number;
}

/** Gives the point at `along` on one of the floor's edges, moved `outward` from the cube. */
type FloorEdge = (along: number, outward: number) => Point;

export function drawSurface(mesh: LabelledMesh, view: View): string {
  const dots = mesh.points.map((point, at) => {
    const { x, y } = project(point, view);
    return `<circle cx="${x.toFixed(1)}" cy="${y.toFixed(1)}" r="2.5"><title>${escapeHtml(mesh.hints[at])}</title></circle>`;
  });
  return [...drawFrame(mesh, view), ...drawFacets(mesh.facets, view), ...dots].join("");
}

/** Where each point lies in this view, and its values. */
export function surfaceReadings({ points, hints }: LabelledMesh, view: View): ChartReading[] {
  return points.map((point, at) => {
    const { x, y } = project(point, view);
    return [(100 * x) / VIEW_WIDTH, (100 * y) / VIEW_HEIGHT, hints[at]];
  });
}

function project([x, y, z]: Point, { turn, tilt }: View): Projected {
  const right = (x - 0.5) * Math.cos(turn) - (y - 0.5) * Math.sin(turn);
  const away = (x - 0.5) * Math.sin(turn) + (y - 0.5) * Math.cos(turn);
  const up = (z - 0.5) * CUBE_HEIGHT;
  return {
    x: CENTRE_X + CUBE_WIDTH * right,
    y: CENTRE_Y - CUBE_WIDTH * VERTICAL_SCALE * (up * Math.cos(tilt) + away * Math.sin(tilt)),
    depth: away * Math.cos(tilt) - up * Math.sin(tilt),
  };
}

function drawFacets(facets: Facet[], view: View): string[] {
  const depthOf = (corners: Point[]): number =>
    corners.reduce((total, corner) => total + project(corner, view).depth, 0) / corners.length;
  return facets
    .map(({ corners, colour }) => ({ corners, colour, depth: depthOf(corners) }))
    .sort((a, b) => b.depth - a.depth)
    .map(
      ({ corners, colour }) =>
        `<polygon points="${formatPoints(corners, view)}" fill="${colour}" stroke="${colour}"/>`,
    );
}

/** Draws the grid on the floor and on the two far walls, and the labels on the edges in front. */
function drawFrame({ ticks, labels }: LabelledMesh, view: View): string[] {
  const [xTicks, yTicks, zTicks] = ticks;
  const [xName, yName, zName] = labels;
  // Each is 0 or 1: the end of its axis that lies away from the eye.
  const farX = Number(Math.sin(view.turn) > 0);
  const farY = Number(Math.cos(view.turn) > 0);
  const nearX = 1 - farX;
  const nearY = 1 - farY;
  const gridLine = (...corners: Point[]): string =>
    `<polyline class="grid" points="${formatPoints(corners, view)}"/>`;
  const xEdge: FloorEdge = (along, outward) => [along, farY ? -outward : 1 + outward, 0];
  const yEdge: FloorEdge = (along, outward) => [farX ? -outward : 1 + outward, along, 0];
  const fitted = fitLabels([
    labelVerticalEdge(zTicks, zName, view),
    ...labelFloorEdge(xEdge, xTicks, xName, view),
    ...labelFloorEdge(yEdge, yTicks, yName, view),
  ]);
  return [
    ...xTicks.map(({ at }) => gridLine([at, nearY, 0], [at, farY, 0], [at, farY, 1])),
    ...yTicks.map(({ at }) => gridLine([nearX, at, 0], [farX, at, 0], [farX, at, 1])),
    ...zTicks.map(({ at }) => gridLine([nearX, farY, at], [farX, farY, at], [farX, nearY, at])),
    ...fitted.ticks.map((label) => drawLabel(label, "")),
    ...fitted.names.map((label) => drawLabel(label, "label")),
  ];
}

function labelFloorEdge(edge: FloorEdge, ticks: Tick[], name: string, view: View): AxisLabels[] {
  const start = project(edge(0, 0), view);
  const end = project(edge(1, 0), view);
  const outside = project(edge(0, 1), view);
  const dx = end.x - start.x;
  const dy = end.y - start.y;
  const length = Math.hypot(dx, dy);
  if (length < MIN_LABELLED_EDGE) return [];

  // Labels move off the edge at a right angle, to the side that faces away from the cube.
  const side = Math.sign((outside.y - start.y) * dx - (outside.x - start.x) * dy);
  const normal = { x: (side * -dy) / length, y: (side * dx) / length };
  const beside = (along: number, distance: number): Offset => {
    const { x, y } = project(edge(along, 0), view);
    return { x: x + distance * normal.x, y: y + distance * normal.y };
  };

  const anchor = anchorOf(normal);
  // The name moves further out where the ticks' labels lie beside the edge.
  const nameDistance = TICK_LABEL_DISTANCE + widthOf(ticks) * Math.abs(normal.x) + AXIS_NAME_DISTANCE;
  const degrees = (180 / Math.PI) * Math.atan(dy / dx);
  return [
    {
      name: { text: name, ...beside(0.5, nameDistance), anchor: "middle", degrees },
      ticks: ticks.map(({ at, label }) => ({ text: label, ...beside(at, TICK_LABEL_DISTANCE), anchor })),
    },
  ];
}

/** A label below its edge is centred. A label beside its edge has its nearer end at the tick. */
function anchorOf(normal: Offset): SurfaceLabel["anchor"] {
  if (Math.abs(normal.x) < 0.2) return "middle";
  return normal.x > 0 ? "start" : "end";
}

/** The z axis is labelled on whichever vertical edge is furthest left. */
function labelVerticalEdge(ticks: Tick[], name: string, view: View): AxisLabels {
  const floorCorners = [0, 1].flatMap((x) => [0, 1].map((y): Point => [x, y, 0]));
  const [cornerX, cornerY] = floorCorners.sort((a, b) => project(a, view).x - project(b, view).x)[0];
  const beside = (height: number, distance: number): Offset => {
    const { x, y } = project([cornerX, cornerY, height], view);
    return { x: x + Z_TICK_OFFSET.x - distance, y: y + Z_TICK_OFFSET.y };
  };
  const nameDistance = widthOf(ticks) + 2 * CHARACTER_WIDTH;
  return {
    name: { text: name, ...beside(0.5, nameDistance), anchor: "middle", degrees: -90 },
    ticks: ticks.map(({ at, label }) => ({ text: label, ...beside(at, 0), anchor: "end" })),
  };
}

function widthOf(ticks: Tick[]): number {
  return CHARACTER_WIDTH * Math.max(...ticks.map(({ label }) => label.length));
}

function drawLabel({ text, x, y, anchor, degrees = 0 }: SurfaceLabel, className: string): string {
  const transform = `translate(${x.toFixed(1)} ${y.toFixed(1)}) rotate(${degrees.toFixed(1)})`;
  return `<text class="${anchor} ${className}" dy=".35em" transform="${transform}">${escapeHtml(text)}</text>`;
}

function formatPoints(corners: Point[], view: View): string {
  const projected = corners.map((corner) => project(corner, view));
  return projected.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");
}
