import type { Case } from "@llmkit/results";

export const outcomes = [
  "passed",
  // These two move the bound.
  "gpu-oom",
  "pool-shrunk",
  // These are tried once more.
  "timeout",
  "crashed",
  "port-in-use",
  // These stop the search.
  "bad-flag",
  "bad-model",
  "needs-remote-code",
  "engine-missing",
  "host-oom",
  "gpu-busy",
  "offload-inactive",
  "count-ignored",
  "probe-refused",
  "not-released",
] as const;
export type TrialOutcome = (typeof outcomes)[number];

/** What a trial showed of the memory on its fullest GPU. Whatever it did not show is absent. */
export interface Figures {
  capacityBytes?: number;
  /** What others held before the launch, by nvidia-smi. */
  usedBeforeBytes?: number;
  freeAtStartBytes?: number;
  weightBytes?: number;
  /** The KV pool that the server kept. */
  poolTokens?: number;
  /** What the pool could have grown by. Negative if it fell short. */
  poolSpareBytes?: number;
  /** Before the first request. Negative if a buffer did not fit. */
  freeWhenReadyBytes?: number;
  /** From nvidia-smi. */
  freeAfterProbeBytes?: number;
  /** What the allocation that failed in a request lacked. */
  lackedBytes?: number;
}

export interface Trial {
  /** From 1. */
  number: number;
  /** The steps of experts on the GPU, and the value of the engine's flag that gives them. */
  step: number;
  value: number;
  /** The KV pool that was asked for. */
  poolTokens: number;
  outcome: TrialOutcome;
  /** Why it failed, and the log lines that show it. */
  message?: string;
  lines: string[];
  figures: Figures;
  /** The codes of what could not be verified. */
  doubts: string[];
  /** The long prompt that it answered. */
  promptTokens?: number;
  /** One case for a single request and one for the full concurrency, where speed was measured. */
  speed?: Case[];
  simulated: boolean;
  startedAt: string;
  durationS: number;
  /** The name of its log, in the folder of the trials. */
  log: string;
}

export type Evidence = Pick<Trial, "step" | "poolTokens" | "outcome" | "figures">;

export function lacksMemory({ outcome }: Pick<Trial, "outcome">): boolean {
  return outcome === "gpu-oom" || outcome === "pool-shrunk";
}

/** Then there is no memory to leave a margin in, or to trade. */
export function usedNoGpu(trials: readonly Trial[]): boolean {
  return trials.some(({ doubts }) => doubts.includes("no-gpu"));
}

export function deservesRetry({ outcome }: Pick<Trial, "outcome">): boolean {
  return outcome === "timeout" || outcome === "crashed" || outcome === "port-in-use";
}
