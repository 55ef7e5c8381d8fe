// The loop over a case's repeats that every benchmark uses. It keeps the ranks in step, and it never loses a
// finished repeat to a later one's failure.
import type { Ranks, Terms } from "./types.js";

export interface RepeatPlan {
  count: number;
  /** What every rank must agree on for this case, such as its params. */
  terms: Terms;
  /** Absent for a process that runs alone. */
  ranks?: Pick<Ranks, "barrier">;
}

export interface Repeat {
  /** Counts from 0. */
  index: number;
  /**
   * Waits until every rank has reached the same `step` of this repeat. Call it just before the clock starts.
   * It is absent for a process that runs alone.
   */
  barrier?(step?: string): Promise<void>;
}

export interface Stoppable {
  /** The error or abort reason that ended the work early, and that ends the whole run. */
  stoppedBy?: unknown;
}

export interface Repeats<Outcome> extends Stoppable {
  /** What each repeat returned, including a last one that was stopped part of the way through. */
  outcomes: Outcome[];
}

/** Calls `measure` for each repeat, until one throws or returns a `stoppedBy`. This function never throws. */
export async function runRepeats<Outcome extends Stoppable>(
  { count, terms, ranks }: RepeatPlan,
  measure: (repeat: Repeat) => Promise<Outcome>,
): Promise<Repeats<Outcome>> {
  const outcomes: Outcome[] = [];
  for (let index = 0; index < count; index++) {
    const repeatTerms = { ...terms, repeat: `${index + 1} of ${count}` };
    const barrier = ranks && ((step?: string) => ranks.barrier({ ...repeatTerms, step }));
    try {
      const outcome = await measure({ index, barrier });
      outcomes.push(outcome);
      if (outcome.stoppedBy !== undefined) return { outcomes, stoppedBy: outcome.stoppedBy };
    } catch (error) {
      return { outcomes, stoppedBy: error };
    }
  }
  return { outcomes };
}
