// What `llmkit ab` adds to its result.
import type { ResultDocument } from "../document.js";

/** Its `comparison` is absent if no pair ended. */
export interface AbResult extends ResultDocument {
  ab: AbSummary;
}

export interface AbSummary {
  /** The seed that fixed the order within each pair. */
  seed: number;
  stoppedBy: "verdict" | "max-pairs" | "max-time" | "error";
  pairs: AbPair[];
}

/** One run of the base command and one of the new command. */
export interface AbPair {
  first: "base" | "new";
  startedAt: string;
  durationS: number;
}
