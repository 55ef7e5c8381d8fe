import type { Comparison, ResultDocument } from "@llmkit/results";

export type Side = "base" | "new";

/** Measures once, with one benchmark or several. `pair` counts from 1, and warm-ups are pair 0. */
export type AbRun = (run: {
  pair: number;
  signal: AbortSignal;
}) => Promise<ResultDocument | ResultDocument[]>;

export interface AbProgress {
  /** How many pairs have ended. */
  pairs: number;
  maxPairs: number;
  /** The comparison of those pairs. */
  comparison: Comparison;
}
