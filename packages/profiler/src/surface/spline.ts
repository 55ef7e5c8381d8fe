// The not-a-knot cubic spline, as SciPy draws it for Dynamo's planner.
import { Matrix, solve } from "ml-matrix";

/** Takes four or more points with rising `xs`. The spline is held level beyond its ends. */
export function cubicSpline(xs: readonly number[], ys: readonly number[]): (x: number) => number {
  const last = xs.length - 1;
  const widths = xs.slice(1).map((x, index) => x - xs[index]);
  const slopes = widths.map((width, index) => (ys[index + 1] - ys[index]) / width);
  const curvatures = secondDerivatives(widths, slopes);
  return (givenX) => {
    const x = Math.min(Math.max(givenX, xs[0]), xs[last]);
    const lastBelow = xs.findLastIndex((knot) => knot <= x);
    const segment = Math.min(last - 1, lastBelow);
    const width = widths[segment];
    const fromLeft = x - xs[segment];
    const toRight = xs[segment + 1] - x;
    const bend = curvatures[segment] * (width + toRight) + curvatures[segment + 1] * (width + fromLeft);
    return ys[segment] + slopes[segment] * fromLeft - (fromLeft * toRight * bend) / (6 * width);
  };
}

/**
 * Solves for the second derivative at each knot. An inner row makes the first derivative continuous at its knot.
 * The two end rows make the third derivative continuous at the knots next to the ends.
 */
function secondDerivatives(widths: number[], slopes: number[]): number[] {
  const count = widths.length + 1;
  const system = Matrix.zeros(count, count);
  const rightSide: number[] = [];
  for (let row = 0; row < count; row++) {
    const knot = Math.min(Math.max(row, 1), count - 2);
    const isInner = knot === row;
    const before = widths[knot - 1];
    const after = widths[knot];
    const factors = isInner ? [before, 2 * (before + after), after] : [after, -(before + after), before];
    for (const [offset, factor] of factors.entries()) system.set(row, knot - 1 + offset, factor);
    rightSide.push(isInner ? 6 * (slopes[knot] - slopes[knot - 1]) : 0);
  }
  return solve(system, Matrix.columnVector(rightSide)).getColumn(0);
}
