// What capture-experiments adds to its result.
import type * as Zod from "zod";
import type { ResultDocument, Warning } from "../document.js";

export interface CaptureResult extends ResultDocument {
  capture: CaptureSummary;
}

export interface CaptureSummary extends CaptureFindings {
  /**
   * `skipped`: the machine lacks the engine or the GPU that a built-in suite needs. `inconclusive`: nothing
   * differs, but nothing was compared or a limit could not be checked. Both give a `reason`.
   */
  verdict: "passed" | "failed" | "inconclusive" | "skipped" | "interrupted";
  reason?: string;
  /** This run became the baseline, or a new part of it. */
  isBaseline?: boolean;
  /** Something could not be compared, or its figures cannot be trusted. */
  inconclusive: boolean;
  /** The baseline, where there was a comparison. */
  recorded?: RecordingSide;
  now?: RecordingSide;
  experiments: string[];
}

/** What holding a recording to its baseline and to its suite's limits found. */
export interface CaptureFindings {
  /** Empty without a baseline. */
  files: FileVerdict[];
  timings: TimingChange[];
  limits: CaptureProblem[];
  failures: CaptureProblem[];
  /** How many facts and timings were held to the baseline or to a limit. */
  checked: number;
  /** Tolerances on timings for which the baseline has no comparable figure, and facts that a probe could not establish. */
  uncheckedLimits: (CaptureProblem & { fact?: string })[];
  /** Changes that do not count as drift, such as a new metric. */
  notes: string[];
  warnings: Warning[];
}

/** One of the two recordings that were compared. */
export interface RecordingSide {
  folder: string;
  /** The engine's name and version. */
  engine: string;
  source: "measured" | "simulated";
}

export interface FileVerdict {
  file: string;
  experiment: string;
  /** `missing`: the new recording lacks the file. `extra`: the baseline lacks it. */
  status: "match" | "drift" | "missing" | "extra";
  differences: FactDifference[];
}

export type FactValue = string | number | boolean;

/** A fact that differs from the baseline's. A side that lacks the fact has the value `absent`. */
export interface FactDifference {
  fact: string;
  recorded: FactValue;
  now: FactValue;
  /** Such as the first token that differs. */
  details: string[];
}

export interface TimingChange {
  file: string;
  timing: string;
  unit: string;
  better: "higher" | "lower";
  /** Absent where the baseline's timing cannot be compared with the new one. */
  recorded?: number;
  now: number;
}

/** An experiment that failed, or a limit of the suite's that a file breaks. */
export interface CaptureProblem {
  experiment: string;
  file?: string;
  message: string;
}

export function captureReader(z: typeof Zod) {
  const problems = z.array(z.object({ experiment: z.string(), message: z.string() }));
  const difference = z.object({ fact: z.string(), recorded: z.unknown(), now: z.unknown() });
  return z.object({
    verdict: z.string(),
    inconclusive: z.boolean(),
    reason: z.string().optional(),
    recorded: z.object({ engine: z.string() }).optional(),
    now: z.object({ engine: z.string(), source: z.string() }).optional(),
    files: z.array(z.object({ file: z.string(), status: z.string(), differences: z.array(difference) })),
    failures: problems,
    limits: problems,
  });
}
