// What tune-experts adds to its result.
import type * as Zod from "zod";
import type { ResultDocument } from "../document.js";

export interface TuningResult extends ResultDocument {
  tuning: Tuning;
}

export interface Tuning {
  /** The engine's flag that the search set. */
  flag: string;
  /** Absent if the search stopped without an answer. */
  answer?: TuningAnswer;
  /** The proved maximum for each KV pool of `contextSweep`, or null where nothing fits. */
  sweep: { poolTokens: number; max: Placement | null }[];
  /** The trials' speed is among the document's cases. */
  trials: TuningTrial[];
  /** How many of the trials an earlier run launched. */
  resumed: number;
  hardware: TuningHardware;
  /** The folder that holds the trials and their logs. */
  folder: string;
  /** The log lines that show why the search stopped. */
  lines?: string[];
}

/** A count of experts on the GPU. */
export interface Placement {
  /** The experts in each MoE layer. It is an average where the engine places whole layers or bytes. */
  gpuExperts: number;
  /** The value of the engine's flag that gives this count. */
  value: number;
}

export interface TuningAnswer {
  max: Placement;
  /** The count one above `max`, which lacked memory. Absent when `max` is all the experts. */
  failed?: Placement;
  recommended: Placement;
  /** What `recommended` leaves free on each GPU, at a cautious estimate. */
  marginBytes: number;
  /** The command that serves with `recommended`, for a POSIX shell and with secrets masked. */
  command: string;
  /** What other KV pools would leave room for with the same margin. Estimated, and null where nothing would fit. */
  trade: { poolTokens: number; recommended: Placement | null }[];
}

export interface TuningHardware {
  /** `found` by nvidia-smi, `described` by the options, `simulated`, or `unknown`. */
  source: "found" | "described" | "simulated" | "unknown";
  gpus: { name: string; memoryBytes?: number; driver?: string }[];
  cpu?: string;
  hostMemoryBytes: number;
}

export const trialOutcomes = [
  "passed",
  // These two show that the experts do not fit, so they lower the search's upper bound.
  "gpu-oom",
  "pool-shrunk",
  // These are tried once more.
  "timeout",
  "crashed",
  "request-failed",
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
export type TrialOutcome = (typeof trialOutcomes)[number];

/** One launch of the server, with one count of experts on the GPU. */
export interface TuningTrial {
  /** Counted from 1. */
  number: number;
  /** The experts on the GPU, in the smallest steps that the engine can place. */
  step: number;
  /** The value of the engine's flag that gives `step`. */
  value: number;
  /** The KV pool that was asked for. */
  poolTokens: number;
  outcome: TrialOutcome;
  /** Why the trial failed. */
  message?: string;
  /** The log lines that show why the trial failed. */
  lines: string[];
  figures: TrialFigures;
  /** The codes of what could not be verified. */
  doubts: string[];
  /** The length of the long prompt that the server answered. */
  promptTokens?: number;
  simulated: boolean;
  startedAt: string;
  durationS: number;
  /** The name of the trial's log, in the tuning's `folder`. */
  log: string;
}

/** What a trial showed of the memory on its fullest GPU. Whatever it did not show is absent. */
export interface TrialFigures {
  capacityBytes?: number;
  /** What other processes held before the launch, by nvidia-smi. */
  usedBeforeBytes?: number;
  freeAtStartBytes?: number;
  weightBytes?: number;
  /** The KV pool that the server kept. */
  poolTokens?: number;
  /** What the pool could have grown by. Negative if the pool fell short. */
  poolSpareBytes?: number;
  /** Free memory before the first request. Negative if a buffer did not fit. */
  freeWhenReadyBytes?: number;
  /** Free memory after the long prompt, by nvidia-smi. */
  freeAfterProbeBytes?: number;
  /** How much more memory the allocation that failed during a request would have needed. */
  lackedBytes?: number;
}

export function tuningReader(z: typeof Zod) {
  const placement = z.object({ gpuExperts: z.number(), value: z.number() });
  const answer = z.object({
    max: placement,
    recommended: placement,
    failed: placement.optional(),
    marginBytes: z.number(),
    command: z.string(),
    trade: z.array(z.object({ poolTokens: z.number(), recommended: placement.nullable() })),
  });
  const trial = z.object({
    number: z.number(),
    value: z.number(),
    poolTokens: z.number(),
    outcome: z.string(),
    simulated: z.boolean(),
    durationS: z.number(),
    message: z.string().optional(),
    doubts: z.array(z.string()),
    figures: z.object({ freeWhenReadyBytes: z.number().optional() }),
  });
  return z.object({ flag: z.string(), answer: answer.optional(), trials: z.array(trial) });
}
