// The cubic surface that SciPy's griddata draws through scattered points, which Dynamo's planner reads from.
import Delaunator from "delaunator";

type Vector = readonly [x: number, y: number];

const MOST_ROUNDS = 400;
const TOLERANCE = 1e-6;
const ON_EDGE = -1e-13;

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
    const [ab, ac] = [minus(b, a), minus(c, a)];
    return Math.abs(cross(ab, ac)) > 1e-9 * Math.abs(ab[0] * ac[1]);
  });
  const gradients = gradientsOf(points, values, solid.flatMap(cornersOf));
  const weightsIn = (triangle: number, at: Vector): number[] => {
    const [a, b, c] = cornersOf(triangle).map((index) => minus(points[index], at));
    const areas = [cross(b, c), cross(c, a), cross(a, b)];
    return areas.map((area) => area / (areas[0] + areas[1] + areas[2]));
  };

  /** For the edge across from a corner: the direction in which the derivative is linear, shared with the neighbour. */
  function slantOf(triangle: number, corner: number): number {
    const twin = halfedges[3 * triangle + ((corner + 1) % 3)];
    if (!solid.includes(Math.floor(twin / 3))) return -0.5;
    const [a, b, c] = cornersOf(Math.floor(twin / 3)).map((index) => points[index]);
    const weights = weightsIn(triangle, [(a[0] + b[0] + c[0]) / 3, (a[1] + b[1] + c[1]) / 3]);
    const [next, after] = [weights[(corner + 1) % 3], weights[(corner + 2) % 3]];
    return (2 * after + next - 1) / (2 - 3 * after - 3 * next);
  }

  /** Bézier ordinates on the three parts that the centroid cuts the triangle into. */
  function valueIn(triangle: number, weights: number[]): number {
    const own = cornersOf(triangle);
    const height = own.map((index) => values[index]);
    const toward = (from: number, to: number): number =>
      height[from] + dot(gradients[own[from]], minus(points[own[to]], points[own[from]])) / 3;
    const inner = corners.map((i) => (height[i] + toward(i, (i + 1) % 3) + toward(i, (i + 2) % 3)) / 3);
    const across = corners.map((k) => {
      const [i, j] = [(k + 1) % 3, (k + 2) % 3];
      const along = 3 * (toward(i, j) - toward(j, i)) + height[j] - height[i];
      return (
        (slantOf(triangle, k) * along + 2 * toward(i, j) - toward(j, i) - height[i] + inner[i] + inner[j]) / 2
      );
    });
    const innermost = corners.map((i) => (inner[i] + across[(i + 1) % 3] + across[(i + 2) % 3]) / 3);
    const centre = (innermost[0] + innermost[1] + innermost[2]) / 3;

    const k = weights.indexOf(Math.min(...weights));
    const [i, j] = [(k + 1) % 3, (k + 2) % 3];
    const [u, v, w] = [weights[i] - weights[k], weights[j] - weights[k], 3 * weights[k]];
    const pairs =
      u * v * (u * toward(i, j) + v * toward(j, i)) +
      w * (u * u * inner[i] + v * v * inner[j]) +
      w * w * (u * innermost[i] + v * innermost[j]);
    return u ** 3 * height[i] + v ** 3 * height[j] + w ** 3 * centre + 3 * pairs + 6 * u * v * w * across[k];
  }

  return (at) => {
    for (const triangle of solid) {
      const weights = weightsIn(triangle, at);
      if (weights.every((weight) => weight >= ON_EDGE)) return valueIn(triangle, weights);
    }
    const distances = points.map((point) => Math.hypot(...minus(point, at)));
    return values[distances.indexOf(Math.min(...distances))];
  };
}

/** Those that bend the triangles' edges least, by Gauss-Seidel rounds. */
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
  for (let [round, change] = [0, Infinity]; round < MOST_ROUNDS && change >= TOLERANCE; round++) {
    change = 0;
    for (const [from, others] of neighbours.entries()) {
      let [xx, xy, yy, pullX, pullY] = [0, 0, 0, 0, 0];
      for (const to of others) {
        const edge = minus(points[to], points[from]);
        const cubed = Math.hypot(...edge) ** 3;
        const pull = (1.5 * (values[to] - values[from]) - 0.5 * dot(gradients[to], edge)) / cubed;
        [xx, xy, yy] = [
          xx + edge[0] ** 2 / cubed,
          xy + (edge[0] * edge[1]) / cubed,
          yy + edge[1] ** 2 / cubed,
        ];
        [pullX, pullY] = [pullX + pull * edge[0], pullY + pull * edge[1]];
      }
      if (others.size === 0) continue;
      const determinant = xx * yy - xy * xy;
      const next: Vector = [(yy * pullX - xy * pullY) / determinant, (xx * pullY - xy * pullX) / determinant];
      const moved = Math.max(...minus(next, gradients[from]).map(Math.abs));
      change = Math.max(change, moved / Math.max(1, ...next.map(Math.abs)));
      gradients[from] = next;
    }
  }
  return gradients;
}
