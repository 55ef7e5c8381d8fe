/**
 * Straight lines through points with rising `xs`, made never to fall, since more work never takes less time.
 * The lines go on beyond the ends. A single point is taken as proportional.
 */
export function risingPolyline(xs: readonly number[], values: readonly number[]): (x: number) => number {
  const ys = isotonicFit(values);
  return (x) => {
    if (xs.length === 1) return (ys[0] * x) / xs[0];
    const lastBelow = xs.findLastIndex((knot) => knot <= x);
    const left = Math.max(0, Math.min(xs.length - 2, lastBelow));
    return ys[left] + ((ys[left + 1] - ys[left]) * (x - xs[left])) / (xs[left + 1] - xs[left]);
  };
}

/** The nearest values that never fall, by the pool-adjacent-violators algorithm. */
function isotonicFit(values: readonly number[]): number[] {
  const blocks: { mean: number; size: number }[] = [];
  for (const value of values) {
    let block = { mean: value, size: 1 };
    let previous = blocks.at(-1);
    while (previous && previous.mean > block.mean) {
      const size = previous.size + block.size;
      block = { mean: (previous.mean * previous.size + block.mean * block.size) / size, size };
      blocks.pop();
      previous = blocks.at(-1);
    }
    blocks.push(block);
  }
  return blocks.flatMap(({ mean, size }) => Array(size).fill(mean));
}
