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
 * certain. `measure` gives the ITL, or undefined for a point that failed.
 */
export async function sweepAdaptively<Candidate extends Place>(
  grid: readonly Candidate[],
  measure: (candidate: Candidate) => Promise<number | undefined>,
  { targetError, maxPoints }: Stopping,
): Promise<Adapted> {
  const left = new Set(grid);
  const known: Known[] = [];
  const take = async (candidate: Candidate): Promise<void> => {
    if (!left.delete(candidate)) return;
    const itlMs = await measure(candidate);
    if (itlMs !== undefined) known.push({ ...candidate, itlMs });
  };
  for (const context of [grid[0].context, grid[grid.length - 1].context]) {
    const row = grid.filter((each) => each.context === context);
    for (const end of [row[0], row[row.length - 1]]) await take(end);
  }
  for (;;) {
    const surface = known.length > 0 ? fitSurface(known, grid) : undefined;
    const reachedTarget =
      known.length >= Math.min(FEWEST_POINTS, grid.length) &&
      Number(surface?.leaveOneOutError) <= targetError;
    if (reachedTarget || left.size === 0 || grid.length - left.size >= maxPoints)
      return { surface, reachedTarget };
    const doubts = [...left].map((candidate) => ({ candidate, doubt: surface?.doubtAt(candidate) ?? 0 }));
    await take(doubts.reduce((most, each) => (each.doubt > most.doubt ? each : most)).candidate);
  }
}
