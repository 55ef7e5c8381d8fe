// Assigns each expert of a layer to a worker, greedily. Experts with the fewest holders are assigned first, each to
// the holder that has the fewest experts so far. Workers whose experts are unknown share the rest.
import { formatRanges } from "@llmkit/core";
import { ExpertError } from "@llmkit/expert-compute";

/** Splits `experts` into `parts` consecutive runs of about equal length. */
export function splitEvenly(experts: readonly number[], parts: number): number[][] {
  const startOf = (part: number): number => Math.ceil((experts.length * part) / parts);
  return Array.from({ length: parts }, (_, part) => experts.slice(startOf(part), startOf(part + 1)));
}

/**
 * Each expert's worker, or -1 for an expert that is not among `experts`. An entry of `heldByWorker` is undefined
 * where that worker's experts are not known.
 */
export function ownersOf(
  layer: number,
  experts: readonly number[],
  numExperts: number,
  heldByWorker: readonly (readonly number[] | undefined)[],
): Int32Array {
  const owners = new Int32Array(numExperts).fill(-1);
  const workers = heldByWorker.map((held, index) => ({ index, assigned: 0, held: new Set(held) }));
  const candidates = experts.map((expert) => ({
    expert,
    holders: workers.filter(({ held }) => held.has(expert)),
  }));

  const held = candidates.filter(({ holders }) => holders.length > 0);
  held.sort((a, b) => a.holders.length - b.holders.length);
  for (const { expert, holders } of held) {
    const [owner] = holders.sort((a, b) => a.assigned - b.assigned);
    owner.assigned++;
    owners[expert] = owner.index;
  }

  const unheld = candidates.filter(({ holders }) => holders.length === 0).map(({ expert }) => expert);
  const unknownWorkers = workers.filter(({ index }) => !heldByWorker[index]);
  if (unheld.length > 0 && unknownWorkers.length === 0) {
    const problem = `no worker holds experts ${formatRanges(unheld)} of layer ${layer}`;
    throw ExpertError.blameOption("experts", `${problem}; add their workers, or name the experts to measure`);
  }
  for (const [part, share] of splitEvenly(unheld, unknownWorkers.length).entries()) {
    for (const expert of share) owners[expert] = unknownWorkers[part].index;
  }
  return owners;
}
