import { max, maxIndex, min } from "d3-array";
import { interpolateViridis } from "d3-scale-chromatic";
import Delaunator from "delaunator";
import { axisOf } from "./axis.js";
import { checkFinite } from "./error.js";

export type Point = readonly [x: number, y: number, z: number];

/** A surface in the cube from 0 to 1, ready to be drawn from any side. */
export interface SurfaceMesh {
  /** Of the x, y and z axes. */
  ticks: { at: number; label: string }[][];
  /** In the order given. */
  points: Point[];
  facets: { corners: Point[]; colour: string }[];
}

/** The triangles between the points are cut into about `facets` pieces, so that the colour changes smoothly. */
export function surfaceMesh(
  data: readonly { x: number; y: number; z: number }[],
  { facets = 1200 }: { facets?: number } = {},
): SurfaceMesh {
  checkFinite(data.flatMap(({ x, y, z }) => [x, y, z]));
  const [xs, ys, zs] = (["x", "y", "z"] as const).map((name) => data.map((point) => point[name]));
  // The surface rises away from the origin, so that from there its peak hides nothing.
  const axes = [axisOf(xs, fallsWith(zs, xs)), axisOf(ys, fallsWith(zs, ys)), axisOf(zs)];
  const points = data.map(({ x, y, z }): Point => [axes[0].place(x), axes[1].place(y), axes[2].place(z)]);
  return { ticks: axes.map(({ ticks }) => ticks), points, facets: facetsOf(points, facets) };
}

/** Whether the highest point lies in the lower half of an axis. */
function fallsWith(heights: number[], along: number[]): boolean {
  return along[maxIndex(heights)] < (Number(min(along)) + Number(max(along))) / 2;
}

function facetsOf(points: Point[], wanted: number): SurfaceMesh["facets"] {
  const { triangles } = Delaunator.from(points.map(([x, y]) => [x, y]));
  const count = triangles.length / 3;
  const cuts = Math.max(1, Math.min(24, Math.round(Math.sqrt(wanted / count))));
  const heights = points.map(([, , z]) => z);
  const [low = 0, high = 0] = [min(heights), max(heights)];
  return Array.from({ length: count }, (_, index) =>
    subdivide(
      [0, 1, 2].map((corner) => points[triangles[3 * index + corner]]),
      cuts,
    ),
  )
    .flat()
    .map((corners) => {
      const height = corners.reduce((sum, [, , z]) => sum + z, 0) / 3;
      return { corners, colour: interpolateViridis((height - low) / (high - low || 1)) };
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
