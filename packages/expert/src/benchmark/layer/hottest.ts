// The share of the expert work that the hottest experts of each layer take, which is the work that a GPU would take
// over if it held them. Work is counted in tokens, since every expert of a model costs the same.
import { sum } from "@llmkit/core";
import { countUp } from "@llmkit/expert-compute";

/** One layer's tokens by expert, in parts that were recorded apart, such as the halves of a trace or its domains. */
export type LayerCounts = readonly Float64Array[];

export type HottestRow = {
  /** In each layer. */
  experts: number;
  /** Their share of a layer's experts, which is also their share of the work under uniform routing. */
  expertShare: number;
  workShare: number;
  /** The share where each part's experts are chosen on the other parts, as for traffic that is yet to come. */
  heldOutWorkShare?: number;
};

/** A row for every number of experts. Each layer counts the same, since a token goes through them all. */
export function hottestTable(layers: readonly LayerCounts[]): HottestRow[] {
  const numExperts = layers[0][0].length;
  const seen = layers.map(addUp).map((counts) => cumulativeShares(counts, counts));
  const heldOut = layers.filter((parts) => parts.length > 1).map(heldOutShares);
  const meanAt = (curves: number[][], index: number): number =>
    sum(curves.map((curve) => curve[index])) / curves.length;
  return countUp(numExperts).map((index) => ({
    experts: index + 1,
    expertShare: (index + 1) / numExperts,
    workShare: meanAt(seen, index),
    ...(heldOut.length > 0 && { heldOutWorkShare: meanAt(heldOut, index) }),
  }));
}

export function addUp(parts: LayerCounts): Float64Array {
  const total = new Float64Array(parts[0].length);
  for (const part of parts) {
    for (const [expert, count] of part.entries()) total[expert] += count;
  }
  return total;
}

function heldOutShares(parts: LayerCounts): number[] {
  const total = addUp(parts);
  const allTokens = sum([...total]);
  const shares = new Array<number>(total.length).fill(0);
  for (const part of parts) {
    const others = total.map((count, expert) => count - part[expert]);
    const weight = sum([...part]) / allTokens;
    for (const [index, share] of cumulativeShares(others, part).entries()) shares[index] += weight * share;
  }
  return shares;
}

/** The share of `counts` that the first 1, 2, 3 … experts take, in the order of `ranking`. */
function cumulativeShares(ranking: Float64Array, counts: Float64Array): number[] {
  const hottestFirst = countUp(ranking.length).sort((a, b) => ranking[b] - ranking[a]);
  const total = sum([...counts]);
  let taken = 0;
  return hottestFirst.map((expert) => {
    taken += counts[expert];
    return taken / total;
  });
}
