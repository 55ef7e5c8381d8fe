import { normalAt, streamKey, uniformAt } from "@llmkit/core";

const ARRIVAL_STREAM = 0x61727276;
// Past this many gaps, their mean is within 0.1% of the truth anyway, and adding them up would delay the start.
const RESCALE_UP_TO = 1e6;

export interface Arrivals {
  ratePerS: number;
  /** The gamma shape of the gaps: 1 is Poisson, and Infinity is a constant rate. */
  shape: number;
  seed: number;
  /** How many will be sent; may be Infinity. */
  count: number;
}

/**
 * Send times in ms from the start, fixed in advance so that one late send delays no other. Random gaps are
 * scaled to their exact mean: 100 Poisson gaps would otherwise miss the rate by 10%.
 */
export function* arrivalTimes({ ratePerS, shape, seed, count }: Arrivals): Generator<number> {
  let scale = 1000 / ratePerS;
  if (count > 1 && count <= RESCALE_UP_TO) {
    const nextGap = gapSource(shape, seed);
    let total = 0;
    for (let i = 1; i < count; i++) total += nextGap();
    if (total > 0) scale *= (count - 1) / total;
  }
  const nextGap = gapSource(shape, seed);
  for (let sent = 0, gaps = 0; sent < count; sent++, gaps += nextGap()) yield gaps * scale;
}

/** Gaps with a mean of 1. Gamma by Marsaglia and Tsang's method (2000). */
function gapSource(shape: number, seed: number): () => number {
  if (shape === Infinity) return () => 1;
  const [uniformKey, normalKey] = [0, 1].map((stream) => streamKey(seed, ARRIVAL_STREAM, stream));
  let draws = 0;
  const uniform = (): number => uniformAt(uniformKey, draws++);
  if (shape === 1) return () => -Math.log(uniform());

  const d = (shape < 1 ? shape + 1 : shape) - 1 / 3;
  return () => {
    for (;;) {
      const x = normalAt(normalKey, draws++);
      const v = (1 + x / Math.sqrt(9 * d)) ** 3;
      if (v <= 0 || Math.log(uniform()) >= (x * x) / 2 + d - d * v + d * Math.log(v)) continue;
      return ((shape < 1 ? uniform() ** (1 / shape) : 1) * d * v) / shape;
    }
  };
}
