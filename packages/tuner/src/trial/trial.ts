import type { Case, TuningTrial } from "@llmkit/results";

/** A trial as it is saved. A result has its speed among the cases instead. */
export interface Trial extends TuningTrial {
  /** One case for a single request and one for the full concurrency, where speed was measured. */
  speed?: Case[];
}

/** The part of a trial that the search reads. */
export type TrialEvidence = Pick<Trial, "step" | "poolTokens" | "outcome" | "figures">;

export function lacksMemory({ outcome }: Pick<Trial, "outcome">): boolean {
  return outcome === "gpu-oom" || outcome === "pool-shrunk";
}

/** Whether the failure may be chance, and says nothing of memory. */
export function deservesRetry({ outcome }: Pick<Trial, "outcome">): boolean {
  return ["timeout", "crashed", "request-failed", "port-in-use"].includes(outcome);
}

export function passesWith(trials: readonly Trial[], poolTokens: number): Trial[] {
  return trials.filter((trial) => trial.outcome === "passed" && trial.poolTokens === poolTokens);
}

/** A server that used no GPU has no GPU memory to leave a margin in, or to trade for a larger pool. */
export function usedNoGpu(trials: readonly Trial[]): boolean {
  return trials.some(({ doubts }) => doubts.includes("no-gpu"));
}
