// Draws the times at which requests are sent at a given rate.
//
// The times are fixed in advance, so that one late send delays no other. The gaps between them are gamma-distributed,
// and are then scaled so that their mean is exact: 100 Poisson gaps would otherwise miss the rate by 10%.
import { drawGamma, normalAt, streamKey, uniformAt } from "@llmkit/core";

/** "arrv" in ASCII. It keeps these draws apart from the workloads' under the same seed. */
const ARRIVAL_STREAM = 0x61727276;
/** Past this many gaps, their mean is within 0.1% of the truth anyway, and adding them up would delay the start. */
const MAX_RESCALED_COUNT = 1e6;

export interface Arrivals {
  ratePerS: number;
  /** The gamma shape of the gaps: 1 is Poisson, and Infinity is a constant rate. */
  shape: number;
  seed: number;
  /** How many will be sent. It may be Infinity. */
  count: number;
}

/** Send times in milliseconds from the start. */
export function* arrivalTimes({ ratePerS, shape, seed, count }: Arrivals): Generator<number> {
  let msPerUnit = 1000 / ratePerS;
  if (count > 1 && count <= MAX_RESCALED_COUNT) {
    // The same seed gives the same gaps twice, so they are summed here without being stored.
    const nextGap = gapSource(shape, seed);
    let total = 0;
    for (let i = 1; i < count; i++) total += nextGap();
    if (total > 0) msPerUnit *= (count - 1) / total;
  }
  const nextGap = gapSource(shape, seed);
  let elapsed = 0;
  for (let sent = 0; sent < count; sent++) {
    yield elapsed * msPerUnit;
    elapsed += nextGap();
  }
}

/** Gives gaps with a mean of 1. */
function gapSource(shape: number, seed: number): () => number {
  if (shape === Infinity) return () => 1;
  const uniformKey = streamKey(seed, ARRIVAL_STREAM, 0);
  const normalKey = streamKey(seed, ARRIVAL_STREAM, 1);
  let draws = 0;
  const uniform = (): number => uniformAt(uniformKey, draws++);
  if (shape === 1) return () => -Math.log(uniform());
  const normal = (): number => normalAt(normalKey, draws++);
  return () => drawGamma(shape, { normal, uniform });
}
