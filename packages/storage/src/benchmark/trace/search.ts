// Finds the highest speed-up that passes: it steps away from a first guess until one speed-up has passed and another
// has failed, and then bisects their ratio.

/** Bounds the time. Two replays bracket a guess that is within a factor of 2, and three more narrow it to 9%. */
export const MAX_REPLAYS = 8;
/** The search ends when the speed-up that failed is at most this many times the one that passed. */
const PRECISION = 1.1;

export interface Bracket {
  /** The highest speed-up that passed. */
  passed?: number;
  /** The lowest speed-up that failed. */
  failed?: number;
}

export interface SearchOptions {
  firstGuess: number;
  /** Nothing lower is tried. */
  min: number;
  /** Gives undefined to end the search. */
  passes(speedUp: number): Promise<boolean | undefined>;
}

export async function searchSpeedUp({ firstGuess, min, passes }: SearchOptions): Promise<Bracket> {
  const bracket: Bracket = {};
  let speedUp: number | undefined = Math.max(min, firstGuess);
  for (let replays = 1; replays <= MAX_REPLAYS && speedUp !== undefined; replays++) {
    const hasPassed = await passes(speedUp);
    if (hasPassed === undefined) break;
    bracket[hasPassed ? "passed" : "failed"] = speedUp;
    // A guess that is still on one side after two replays was far off.
    speedUp = nextSpeedUp(bracket, min, replays < 2 ? 2 : 4);
  }
  return bracket;
}

function nextSpeedUp({ passed, failed }: Bracket, min: number, step: number): number | undefined {
  if (failed === undefined) return passed && passed * step;
  if (passed === undefined) return failed > min ? Math.max(min, failed / step) : undefined;
  return failed / passed > PRECISION ? Math.sqrt(passed * failed) : undefined;
}
