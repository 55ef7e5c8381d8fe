import { fitSurface, type Surface } from "../surface/fit.js";
import type { Known, Place } from "../surface/trend.js";

/** Fewer say too little of their own error. */
const FEWEST_POINTS = 10;

export interface Stopping {
  /** The root mean square of the leave-one-out errors, as a share. */
  targetError: number;
  maxPoints: number;
}

export interface Adapted {
  /** Absent if too few points passed. */
  surface?: Surface;
  reachedTarget: boolean;
}

/**
 * Measures the grid's corners, so that the surface spans it, and then the point at which the surface is least
 * certain. `measure` gives the ITL, or undefined for a point that has none. The grid may change with each point.
 */
export async function sweepAdaptively<Candidate extends Place>(
  currentGrid: () => readonly Candidate[],
  measure: (candidate: Candidate) => Promise<number | undefined>,
  { targetError, maxPoints }: Stopping,
): Promise<Adapted> {
  const taken = new Set<string>();
  const keyOf = ({ batch, context }: Place): string => `${batch} ${context}`;
  const isLeft = (candidate: Candidate): boolean => !taken.has(keyOf(candidate));
  const known: Known[] = [];
  for (;;) {
    const grid = currentGrid();
    let next = cornersOf(grid).find(isLeft);
    if (!next) {
      const left = grid.filter(isLeft);
      const surface = known.length > 0 ? fitSurface(known, grid) : undefined;
      const reachedTarget =
        known.length >= Math.min(FEWEST_POINTS, grid.length) &&
        Number(surface?.leaveOneOutError) <= targetError;
      if (reachedTarget || left.length === 0 || grid.length - left.length >= maxPoints)
        return { surface, reachedTarget };
      const doubts = left.map((candidate) => ({ candidate, doubt: surface?.doubtAt(candidate) ?? 0 }));
      next = doubts.reduce((most, each) => (each.doubt > most.doubt ? each : most)).candidate;
    }
    taken.add(keyOf(next));
    const itlMs = await measure(next);
    if (itlMs !== undefined) known.push({ ...next, itlMs });
  }
}

function cornersOf<Candidate extends Place>(grid: readonly Candidate[]): Candidate[] {
  return [grid[0].context, grid[grid.length - 1].context].flatMap((context) => {
    const row = grid.filter((each) => each.context === context);
    return [row[0], row[row.length - 1]];
  });
}
