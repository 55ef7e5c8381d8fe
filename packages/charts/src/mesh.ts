// Turns scattered points into a coloured surface. The points are joined by their Delaunay triangulation in x and y.
// Each triangle is then cut at evenly spaced heights, and each piece takes the viridis colour of its band.
import { extent, maxIndex, range } from "d3-array";
import { interpolateViridis } from "d3-scale-chromatic";
import Delaunator from "delaunator";
import { linearScale, type Tick } from "./axis.js";
import { checkFinite } from "./error.js";

const COLOUR_BANDS = 32;

export type Point = readonly [x: number, y: number, z: number];

/** A flat, convex piece of a surface. */
export interface Facet {
  corners: Point[];
  colour: string;
}

/** A surface in the cube from 0 to 1, ready to be drawn from any side. */
export interface SurfaceMesh {
  /** The ticks of the x, y and z axes. */
  ticks: Tick[][];
  /** The points, in the order given. */
  points: Point[];
  facets: Facet[];
  colourKey: ColourKey;
}

/** What the facets' colours stand for. */
export interface ColourKey {
  /** The colours of equally wide bands of z, the lowest first. */
  colours: string[];
  /** The z at which the first band starts. */
  low: number;
  /** The z at which the last band ends. */
  high: number;
}

export function surfaceMesh(data: readonly { x: number; y: number; z: number }[]): SurfaceMesh {
  checkFinite(data.flatMap(({ x, y, z }) => [x, y, z]));
  const xs = data.map(({ x }) => x);
  const ys = data.map(({ y }) => y);
  const zs = data.map(({ z }) => z);
  // The surface is turned to rise away from the origin, so that from there its peak hides nothing.
  const xScale = linearScale(xs, { isReversed: peaksInLowerHalf(zs, xs) });
  const yScale = linearScale(ys, { isReversed: peaksInLowerHalf(zs, ys) });
  const zScale = linearScale(zs);
  const points = data.map(({ x, y, z }): Point => [xScale.place(x), yScale.place(y), zScale.place(z)]);
  const [low = 0, high = 0] = extent(zs);
  return {
    ticks: [xScale.ticks, yScale.ticks, zScale.ticks],
    points,
    facets: facetsOf(points),
    // A level surface lies wholly in the first band.
    colourKey: { colours: range(high > low ? COLOUR_BANDS : 1).map(colourOfBand), low, high },
  };
}

function peaksInLowerHalf(heights: number[], positions: number[]): boolean {
  const [min = 0, max = 0] = extent(positions);
  return positions[maxIndex(heights)] < (min + max) / 2;
}

function facetsOf(points: Point[]): Facet[] {
  // `triangles` holds three indices of points for each triangle.
  const { triangles } = Delaunator.from(points.map(([x, y]) => [x, y]));
  const [low = 0, high = 0] = extent(points, heightOf);
  const bandHeight = (high - low || 1) / COLOUR_BANDS;
  const bandOf = (point: Point): number =>
    Math.min(COLOUR_BANDS - 1, Math.floor((heightOf(point) - low) / bandHeight));

  const facets: Facet[] = [];
  for (const start of range(0, triangles.length, 3)) {
    const triangle = [0, 1, 2].map((corner) => points[triangles[start + corner]]);
    const [firstBand = 0, lastBand = 0] = extent(triangle, bandOf);
    for (const band of range(firstBand, lastBand + 1)) {
      let corners = triangle;
      if (band > firstBand) corners = clip(corners, "above", low + band * bandHeight);
      if (band < lastBand) corners = clip(corners, "below", low + (band + 1) * bandHeight);
      if (corners.length > 2) facets.push({ corners, colour: colourOfBand(band) });
    }
  }
  return facets;
}

function colourOfBand(band: number): string {
  return interpolateViridis(band / (COLOUR_BANDS - 1));
}

/** The part of a convex polygon on one side of a height, by Sutherland and Hodgman's method. */
function clip(corners: Point[], keep: "above" | "below", height: number): Point[] {
  const sign = keep === "above" ? 1 : -1;
  const kept: Point[] = [];
  for (const [at, from] of corners.entries()) {
    const to = corners[(at + 1) % corners.length];
    // These distances are positive on the side that is kept.
    const fromDistance = sign * (heightOf(from) - height);
    const toDistance = sign * (heightOf(to) - height);
    if (fromDistance >= 0) kept.push(from);
    if (fromDistance * toDistance < 0) {
      const share = fromDistance / (fromDistance - toDistance);
      kept.push([from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1]), height]);
    }
  }
  return kept;
}

function heightOf([, , z]: Point): number {
  return z;
}
