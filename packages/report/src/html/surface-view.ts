// Draws a surface from any angle, in a parallel projection. Facets are painted from the back to the front (the
// painter's algorithm), so that the near ones cover the far ones.
//
// This file runs in Node for the first view, and in the page for each later one, so it imports only types.
import type { Facet, Point, SurfaceMesh, Tick } from "@llmkit/charts";

/** Its texts are already escaped. */
export interface LabelledMesh extends SurfaceMesh {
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
export const VIEW_BOX = "0 0 440 370";

// Lengths are in the units of the view box. The cube is a little right of centre, to leave room for the z labels.
const CENTRE_X = 240;
const CENTRE_Y = 178;
const CUBE_WIDTH = 215;
/** The cube's height as a share of its width. */
const CUBE_HEIGHT = 0.85;
/** The whole drawing is squeezed vertically by this factor, so that it fits the view box at every tilt. */
const VERTICAL_SCALE = 0.92;

/** An edge that looks shorter is seen nearly end on, and its labels would pile up. */
const MIN_LABELLED_EDGE = 0.4 * CUBE_WIDTH;
/** At a steeper tilt, the labels of the z axis would pile up. */
const MAX_TILT_WITH_Z_TICKS = 1.15;
/** An edge with more ticks labels every other one. */
const MAX_LABELLED_TICKS = 6;
// How far from its edge a label stands. The axis' name moves further out where the tick labels lie beside the edge.
const TICK_LABEL_DISTANCE = 13;
const AXIS_NAME_DISTANCE = 40;
const TICK_LABEL_WIDTH = 26;
// Where the labels of the z axis stand, from their points on its edge.
const Z_TICK_OFFSET: Offset = { x: -7, y: -4 };
const Z_NAME_OFFSET: Offset = { x: -62, y: 0 };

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
    return `<circle cx="${x.toFixed(1)}" cy="${y.toFixed(1)}" r="2.5"><title>${mesh.hints[at]}</title></circle>`;
  });
  return [...drawFrame(mesh, view), ...drawFacets(mesh.facets, view), ...dots].join("");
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
  return [
    ...xTicks.map(({ at }) => gridLine([at, nearY, 0], [at, farY, 0], [at, farY, 1])),
    ...yTicks.map(({ at }) => gridLine([nearX, at, 0], [farX, at, 0], [farX, at, 1])),
    ...zTicks.map(({ at }) => gridLine([nearX, farY, at], [farX, farY, at], [farX, nearY, at])),
    ...labelFloorEdge(xEdge, xTicks, xName, view),
    ...labelFloorEdge(yEdge, yTicks, yName, view),
    ...labelVerticalEdge(zTicks, zName, view),
  ];
}

function labelFloorEdge(edge: FloorEdge, ticks: Tick[], name: string, view: View): string[] {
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
  const offsetBy = (distance: number): Offset => ({ x: distance * normal.x, y: distance * normal.y });

  const labelled = ticks.filter((_, at) => ticks.length <= MAX_LABELLED_TICKS || at % 2 === 0);
  const tickLabels = labelled.map(({ at, label }) =>
    drawText(label, project(edge(at, 0), view), {
      className: anchorClass(normal),
      offset: offsetBy(TICK_LABEL_DISTANCE),
    }),
  );
  const axisName = drawText(name, project(edge(0.5, 0), view), {
    className: "label",
    offset: offsetBy(AXIS_NAME_DISTANCE + TICK_LABEL_WIDTH * Math.abs(normal.x)),
    degrees: (180 / Math.PI) * Math.atan(dy / dx),
  });
  return [...tickLabels, axisName];
}

/** A label below its edge is centred. A label beside its edge has its nearer end at the tick. */
function anchorClass(normal: Offset): string | undefined {
  if (Math.abs(normal.x) < 0.2) return undefined;
  return normal.x > 0 ? "start" : "end";
}

/** The z axis is labelled on whichever vertical edge is furthest left. */
function labelVerticalEdge(ticks: Tick[], name: string, view: View): string[] {
  const floorCorners = [0, 1].flatMap((x) => [0, 1].map((y): Point => [x, y, 0]));
  const [x, y] = floorCorners.sort((a, b) => project(a, view).x - project(b, view).x)[0];
  const labelled = view.tilt < MAX_TILT_WITH_Z_TICKS ? ticks : [];
  const tickLabels = labelled.map(({ at, label }) =>
    drawText(label, project([x, y, at], view), { className: "end", offset: Z_TICK_OFFSET }),
  );
  const axisName = drawText(name, project([x, y, 0.5], view), {
    className: "label",
    offset: Z_NAME_OFFSET,
    degrees: -90,
  });
  return [...tickLabels, axisName];
}

function drawText(
  content: string,
  position: Offset,
  { className, offset, degrees = 0 }: { className?: string; offset: Offset; degrees?: number },
): string {
  const x = (position.x + offset.x).toFixed(1);
  const y = (position.y + offset.y).toFixed(1);
  const classAttribute = className ? `class="${className}"` : "";
  return `<text ${classAttribute} dy=".35em" transform="translate(${x} ${y}) rotate(${degrees.toFixed(1)})">${content}</text>`;
}

function formatPoints(corners: Point[], view: View): string {
  const projected = corners.map((corner) => project(corner, view));
  return projected.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");
}
