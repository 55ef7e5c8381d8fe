import type { CacheHit } from "./kv-pool.js";

/** A request, as the timing model sees it. */
export interface ScheduledRequest {
  arrivedAtMs: number;
  prompt: readonly number[];
  /** At least 1. */
  outputTokens: number;
  /** The blocks that this request restores from the second tier arrive corrupted. */
  corruptsRestore?: boolean;
  /** Called once, with the time at which its prefill starts. */
  onStart(cachedTokens: number, startMs: number, hit: CacheHit): void;
  /** Called with the time at which the token is due, which a late clock does not change. */
  onToken(dueMs: number): void;
}

/** Decides when tokens appear. It does no I/O and reads no time, so a `Timeline` can replay it at once. */
export interface Scheduler {
  readonly running: number;
  readonly waiting: number;
  /** Returns a function that cancels the request, and does nothing once it has ended. */
  submit(request: ScheduledRequest): () => void;
}

/** An engine computes the last prompt token even on a full hit, since it needs its logits. */
export function cachedTokensOf(hitTokens: number, promptTokens: number): number {
  return Math.min(hitTokens, promptTokens - 1);
}
