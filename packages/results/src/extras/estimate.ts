// What `llmkit estimate` adds to its result.
import type * as Zod from "zod";
import type { ResultDocument } from "../document.js";

export interface EstimateResult extends ResultDocument {
  estimate: Estimate;
}

/** How a model is spread over the GPUs of one replica, and what runs it. */
export interface ReplicaLayout {
  gpu: string;
  gpus: number;
  tensorParallel: number;
  attentionDp: number;
  expertParallel: number;
  weights: string;
  kvDtype: string;
  engine: string;
  /** All of the above in words, such as `4 × h200 (TP 4), fp8 weights, bf16 KV cache, vllm`. */
  description: string;
}

export interface Estimate {
  model: string;
  layout: ReplicaLayout;
  /** The use of each GPU's memory, in bytes. */
  memory: { expertBytes: number; otherWeightBytes: number; kvBytes: number; reservedBytes: number };
  /** One for each case, in their order. */
  breakdowns: Breakdown[];
  /** Why the intervals are wider than usual: the ways in which the question is unlike the measured runs. */
  doubts: string[];
  calibration?: Calibration;
}

/** Where the time goes. The parts are in milliseconds, and add up to the case's figure. */
export interface Breakdown {
  tpot: Record<
    "dense" | "experts" | "attention" | "collectives" | "smallKernels" | "host" | "prefills",
    number
  >;
  ttft: Record<"frontEnd" | "prefill" | "firstWave" | "queue", number>;
  /** The requests that run at once, and the most that the KV pool and the running limit allow. */
  running: number;
  maxRunning: number;
}

/** `normal` is inside the 80% interval of the uncorrected estimate. */
export type CalibrationVerdict = "normal" | "slower" | "faster";

export interface Calibration {
  points: { file: string; case: string; measuredTpotMs: number; estimatedTpotMs: number }[];
  /** The geometric mean of the measured figures over the estimated ones. */
  tpot: { ratio: number; verdict: CalibrationVerdict };
  /** Absent where no result is of a closed loop. */
  ttft?: { ratio: number; verdict: CalibrationVerdict };
}

export function estimateReader(z: typeof Zod) {
  return z.object({
    model: z.string(),
    layout: z.object({ description: z.string() }),
    doubts: z.array(z.string()),
    calibration: z.object({ tpot: z.object({ ratio: z.number(), verdict: z.string() }) }).optional(),
  });
}
