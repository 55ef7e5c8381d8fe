import { Matrix, solve } from "ml-matrix";

/** The not-a-knot cubic spline through four or more points with rising `xs`, held level beyond its ends. */
export function cubicSpline(xs: readonly number[], ys: readonly number[]): (x: number) => number {
  const last = xs.length - 1;
  const gaps = xs.slice(1).map((x, at) => x - xs[at]);
  const slopes = gaps.map((gap, at) => (ys[at + 1] - ys[at]) / gap);
  // The unknowns are the second derivatives. The two end rows make the third one continuous at their neighbours.
  const system = Matrix.zeros(xs.length, xs.length);
  const sides = xs.map((_, row) => {
    const at = Math.min(Math.max(row, 1), last - 1);
    const [before, after] = [gaps[at - 1], gaps[at]];
    const factors = at === row ? [before, 2 * (before + after), after] : [after, -(before + after), before];
    for (const [offset, factor] of factors.entries()) system.set(row, at - 1 + offset, factor);
    return at === row ? 6 * (slopes[at] - slopes[at - 1]) : 0;
  });
  const bends = solve(system, Matrix.columnVector(sides)).getColumn(0);
  return (asked) => {
    const x = Math.min(Math.max(asked, xs[0]), xs[last]);
    const at = Math.min(
      last - 1,
      xs.findLastIndex((knot) => knot <= x),
    );
    const [left, right] = [x - xs[at], xs[at + 1] - x];
    const curve = bends[at] * (gaps[at] + right) + bends[at + 1] * (gaps[at] + left);
    return ys[at] + slopes[at] * left - (left * right * curve) / (6 * gaps[at]);
  };
}
