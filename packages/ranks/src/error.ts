import { LlmkitError } from "@llmkit/core";

export type RankErrorCode = keyof typeof RankError.codes;

export class RankError extends LlmkitError<RankErrorCode> {
  static override readonly codes = {
    /** The rank or the world size cannot be right. */
    "invalid-place": "usage",
    /** The rendezvous folder or port cannot be used. */
    "cannot-meet": "usage",
    /** The ranks were not given the same work. */
    "ranks-differ": "usage",
    /** Some ranks never started. */
    "ranks-missing": "run",
    /** Another rank failed or died. */
    "rank-lost": "run",
  } as const;

  override readonly name = "RankError";
}
