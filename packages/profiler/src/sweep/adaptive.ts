// Chooses decode points by uncertainty sampling. It measures the grid's corners, so that the surface spans the grid,
// and then always the point at which the fitted surface has the largest standard deviation. It stops once the
// leave-one-out error meets the target.
import { fitSurface, type Surface } from "../surface/fit.js";
import type { DecodeLoad, ItlSample } from "../surface/trend.js";

/** The leave-one-out error of fewer points says too little about the surface's real error. */
const MIN_POINTS = 10;

export interface StoppingRule {
  /** The root mean square of the leave-one-out errors, as a share. */
  targetError: number;
  maxPoints: number;
}

export interface AdaptiveOutcome {
  /** Absent if no point passed. */
  surface?: Surface;
  reachedTarget: boolean;
}

/** `measure` gives the ITL, or undefined for a point that has none. The grid may change with each point. */
export async function sweepAdaptively<Candidate extends DecodeLoad>(
  currentGrid: () => readonly Candidate[],
  measure: (candidate: Candidate) => Promise<number | undefined>,
  { targetError, maxPoints }: StoppingRule,
): Promise<AdaptiveOutcome> {
  const tried = new Set<string>();
  const isUntried = (candidate: Candidate): boolean => !tried.has(keyOf(candidate));
  const samples: ItlSample[] = [];
  for (;;) {
    const grid = currentGrid();
    let next = cornersOf(grid).find(isUntried);
    if (!next) {
      const untried = grid.filter(isUntried);
      const surface = samples.length > 0 ? fitSurface(samples, grid) : undefined;
      const hasEnoughPoints = samples.length >= Math.min(MIN_POINTS, grid.length);
      const reachedTarget = hasEnoughPoints && Number(surface?.leaveOneOutError) <= targetError;
      const isExhausted = untried.length === 0 || grid.length - untried.length >= maxPoints;
      if (reachedTarget || isExhausted) return { surface, reachedTarget };
      next = leastCertain(untried, surface);
    }
    tried.add(keyOf(next));
    const itlMs = await measure(next);
    if (itlMs !== undefined) samples.push({ ...next, itlMs });
  }
}

function keyOf({ batch, context }: DecodeLoad): string {
  return `${batch} ${context}`;
}

/** The smallest and the largest batch, at the shortest and at the longest context. */
function cornersOf<Candidate extends DecodeLoad>(grid: readonly Candidate[]): Candidate[] {
  return [grid[0].context, grid[grid.length - 1].context].flatMap((context) => {
    const row = grid.filter((each) => each.context === context);
    return [row[0], row[row.length - 1]];
  });
}

function leastCertain<Candidate extends DecodeLoad>(candidates: Candidate[], surface?: Surface): Candidate {
  const scored = candidates.map((candidate) => ({
    candidate,
    uncertainty: surface?.uncertaintyAt(candidate) ?? 0,
  }));
  return scored.reduce((worst, each) => (each.uncertainty > worst.uncertainty ? each : worst)).candidate;
}
