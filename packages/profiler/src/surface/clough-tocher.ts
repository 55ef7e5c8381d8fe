// Clough-Tocher interpolation: the cubic surface that SciPy's griddata draws through scattered points, and that
// Dynamo's planner reads from.
//
// The points are joined into Delaunay triangles, and each gets the gradient that bends the triangles' edges least.
// Each triangle is then cut into three at its centroid, with a cubic Bézier patch on each part.
import Delaunator from "delaunator";

type Vector = readonly [x: number, y: number];

// SciPy's defaults for the search of the gradients.
const MAX_ROUNDS = 400;
const TOLERANCE = 1e-6;
/** A point on a triangle's edge may have a barycentric weight this far below 0, by rounding. */
const MIN_WEIGHT = -1e-13;
/** A triangle whose area is under this share of its extent is taken as a line. */
const SLIVER_SHARE = 1e-9;
/** The slant of an edge that has no neighbour. It points from the edge's middle to the centroid. */
const BOUNDARY_SLANT = -0.5;

const minus = (a: Vector, b: Vector): Vector => [a[0] - b[0], a[1] - b[1]];
const dot = (a: Vector, b: Vector): number => a[0] * b[0] + a[1] * b[1];
const cross = (a: Vector, b: Vector): number => a[0] * b[1] - a[1] * b[0];
const corners = [0, 1, 2];

/** Outside the points' hull it gives the nearest one's value. */
export function cloughTocher(points: readonly Vector[], values: readonly number[]): (at: Vector) => number {
  const { triangles, halfedges } = Delaunator.from(points.map(([x, y]) => [x, y]));
  const cornersOf = (triangle: number): number[] => corners.map((corner) => triangles[3 * triangle + corner]);
  // A sweep's points of one request lie on a line, which rounding turns into slivers.
  const solid = Array.from({ length: triangles.length / 3 }, (_, triangle) => triangle).filter((triangle) => {
    const [a, b, c] = cornersOf(triangle).map((index) => points[index]);
    const ab = minus(b, a);
    const ac = minus(c, a);
    return Math.abs(cross(ab, ac)) > SLIVER_SHARE * Math.abs(ab[0] * ac[1]);
  });
  const gradients = gradientsOf(points, values, solid.flatMap(cornersOf));
  /** The barycentric weights of a point in a triangle. */
  const weightsIn = (triangle: number, at: Vector): number[] => {
    const [a, b, c] = cornersOf(triangle).map((index) => minus(points[index], at));
    const areas = [cross(b, c), cross(c, a), cross(a, b)];
    return areas.map((area) => area / (areas[0] + areas[1] + areas[2]));
  };

  /** For the edge across from a corner: the direction in which the derivative is linear, shared with the neighbour. */
  function slantOf(triangle: number, corner: number): number {
    const twin = halfedges[3 * triangle + ((corner + 1) % 3)];
    if (!solid.includes(Math.floor(twin / 3))) return BOUNDARY_SLANT;
    const [a, b, c] = cornersOf(Math.floor(twin / 3)).map((index) => points[index]);
    const weights = weightsIn(triangle, [(a[0] + b[0] + c[0]) / 3, (a[1] + b[1] + c[1]) / 3]);
    const next = weights[(corner + 1) % 3];
    const after = weights[(corner + 2) % 3];
    return (2 * after + next - 1) / (2 - 3 * after - 3 * next);
  }

  /** Works out the Bézier ordinates from the corners inwards, and evaluates the patch that holds the point. */
  function valueIn(triangle: number, weights: number[]): number {
    const vertices = cornersOf(triangle);
    const height = vertices.map((index) => values[index]);
    const toward = (from: number, to: number): number =>
      height[from] + dot(gradients[vertices[from]], minus(points[vertices[to]], points[vertices[from]])) / 3;
    const inner = corners.map((i) => (height[i] + toward(i, (i + 1) % 3) + toward(i, (i + 2) % 3)) / 3);
    const across = corners.map((k) => {
      const i = (k + 1) % 3;
      const j = (k + 2) % 3;
      const along = 3 * (toward(i, j) - toward(j, i)) + height[j] - height[i];
      return (
        (slantOf(triangle, k) * along + 2 * toward(i, j) - toward(j, i) - height[i] + inner[i] + inner[j]) / 2
      );
    });
    const innermost = corners.map((i) => (inner[i] + across[(i + 1) % 3] + across[(i + 2) % 3]) / 3);
    const centre = (innermost[0] + innermost[1] + innermost[2]) / 3;

    // The point lies in the part across from corner k. Its weights there are u, v and, for the centroid, w.
    const k = weights.indexOf(Math.min(...weights));
    const i = (k + 1) % 3;
    const j = (k + 2) % 3;
    const u = weights[i] - weights[k];
    const v = weights[j] - weights[k];
    const w = 3 * weights[k];
    const pairs =
      u * v * (u * toward(i, j) + v * toward(j, i)) +
      w * (u * u * inner[i] + v * v * inner[j]) +
      w * w * (u * innermost[i] + v * innermost[j]);
    return u ** 3 * height[i] + v ** 3 * height[j] + w ** 3 * centre + 3 * pairs + 6 * u * v * w * across[k];
  }

  return (at) => {
    for (const triangle of solid) {
      const weights = weightsIn(triangle, at);
      if (weights.every((weight) => weight >= MIN_WEIGHT)) return valueIn(triangle, weights);
    }
    const distances = points.map((point) => Math.hypot(...minus(point, at)));
    return values[distances.indexOf(Math.min(...distances))];
  };
}

/** The gradients that bend the triangles' edges least, found by Gauss-Seidel rounds. */
function gradientsOf(
  points: readonly Vector[],
  values: readonly number[],
  triangles: readonly number[],
): Vector[] {
  const neighbours = points.map(() => new Set<number>());
  for (const [edge, from] of triangles.entries()) {
    const to = triangles[edge % 3 === 2 ? edge - 2 : edge + 1];
    neighbours[from].add(to);
    neighbours[to].add(from);
  }
  const gradients = points.map((): Vector => [0, 0]);
  for (let round = 0; round < MAX_ROUNDS; round++) {
    let maxChange = 0;
    for (const [vertex, others] of neighbours.entries()) {
      if (others.size === 0) continue;
      const next = bestGradient(vertex, others, points, values, gradients);
      const change = Math.max(...minus(next, gradients[vertex]).map(Math.abs));
      maxChange = Math.max(maxChange, change / Math.max(1, ...next.map(Math.abs)));
      gradients[vertex] = next;
    }
    if (!(maxChange >= TOLERANCE)) break;
  }
  return gradients;
}

/** Solves the 2 by 2 system for one vertex's gradient, with its neighbours' gradients held fixed. */
function bestGradient(
  vertex: number,
  neighbours: ReadonlySet<number>,
  points: readonly Vector[],
  values: readonly number[],
  gradients: readonly Vector[],
): Vector {
  let xx = 0;
  let xy = 0;
  let yy = 0;
  let pullX = 0;
  let pullY = 0;
  for (const other of neighbours) {
    const edge = minus(points[other], points[vertex]);
    const lengthCubed = Math.hypot(...edge) ** 3;
    const pull = (1.5 * (values[other] - values[vertex]) - 0.5 * dot(gradients[other], edge)) / lengthCubed;
    xx += edge[0] ** 2 / lengthCubed;
    xy += (edge[0] * edge[1]) / lengthCubed;
    yy += edge[1] ** 2 / lengthCubed;
    pullX += pull * edge[0];
    pullY += pull * edge[1];
  }
  const determinant = xx * yy - xy * xy;
  return [(yy * pullX - xy * pullY) / determinant, (xx * pullY - xy * pullX) / determinant];
}
