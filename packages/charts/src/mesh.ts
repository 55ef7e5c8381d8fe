import { extent, max, maxIndex, min, range } from "d3-array";
import { interpolateViridis } from "d3-scale-chromatic";
import Delaunator from "delaunator";
import { axisOf } from "./axis.js";
import { checkFinite } from "./error.js";

const BANDS = 32;

export type Point = readonly [x: number, y: number, z: number];

/** A surface in the cube from 0 to 1, ready to be drawn from any side. */
export interface SurfaceMesh {
  /** Of the x, y and z axes. */
  ticks: { at: number; label: string }[][];
  /** In the order given. */
  points: Point[];
  facets: { corners: Point[]; colour: string }[];
}

/** The triangles between the points, cut into level bands of colour. */
export function surfaceMesh(data: readonly { x: number; y: number; z: number }[]): SurfaceMesh {
  checkFinite(data.flatMap(({ x, y, z }) => [x, y, z]));
  const [xs, ys, zs] = (["x", "y", "z"] as const).map((name) => data.map((point) => point[name]));
  // The surface rises away from the origin, so that from there its peak hides nothing.
  const axes = [axisOf(xs, fallsWith(zs, xs)), axisOf(ys, fallsWith(zs, ys)), axisOf(zs)];
  const points = data.map(({ x, y, z }): Point => [axes[0].place(x), axes[1].place(y), axes[2].place(z)]);
  return { ticks: axes.map(({ ticks }) => ticks), points, facets: facetsOf(points) };
}

/** Whether the highest point lies in the lower half of an axis. */
function fallsWith(heights: number[], along: number[]): boolean {
  return along[maxIndex(heights)] < (Number(min(along)) + Number(max(along))) / 2;
}

function facetsOf(points: Point[]): SurfaceMesh["facets"] {
  const { triangles } = Delaunator.from(points.map(([x, y]) => [x, y]));
  const [low = 0, high = 0] = extent(points, ([, , z]) => z);
  const step = (high - low || 1) / BANDS;
  const bandOf = (z: number): number => Math.min(BANDS - 1, Math.floor((z - low) / step));
  return range(0, triangles.length, 3).flatMap((start) => {
    const triangle = [0, 1, 2].map((corner) => points[triangles[start + corner]]);
    const [first = 0, last = 0] = extent(triangle, ([, , z]) => bandOf(z));
    return range(first, last + 1)
      .map((band) => {
        const above = band > first ? cut(triangle, low + band * step, 1) : triangle;
        const corners = band < last ? cut(above, low + (band + 1) * step, -1) : above;
        return { corners, colour: interpolateViridis(band / (BANDS - 1)) };
      })
      .filter(({ corners }) => corners.length > 2);
  });
}

/** The part of a convex polygon above a level, or below it if `side` is -1. */
function cut(corners: Point[], level: number, side: 1 | -1): Point[] {
  return corners.flatMap((from, at) => {
    const to = corners[(at + 1) % corners.length];
    const [here, there] = [from, to].map(([, , z]) => side * (z - level));
    const share = here / (here - there);
    const crossing: Point = [from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1]), level];
    return [...(here >= 0 ? [from] : []), ...(here * there < 0 ? [crossing] : [])];
  });
}
