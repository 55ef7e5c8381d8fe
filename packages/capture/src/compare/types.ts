import type { ResultDocument, Warning } from "@llmkit/results";
import type { FactValue } from "../clients/kind.js";

/** A fact that is not as it was. A side that lacks it says `absent`. */
export interface Difference {
  fact: string;
  recorded: FactValue;
  now: FactValue;
  /** Such as the first token that differs. */
  details: string[];
}

export interface FileVerdict {
  file: string;
  experiment: string;
  /** `missing` and `extra` say that the new recording lacks it, or that the old one does. */
  status: "match" | "drift" | "missing" | "extra";
  differences: Difference[];
}

export interface TimingChange {
  file: string;
  timing: string;
  unit: string;
  better: "higher" | "lower";
  /** Absent where the two cannot be compared. */
  recorded?: number;
  now: number;
}

/** An experiment that failed, or a limit of the suite's that a file breaks. */
export interface Problem {
  experiment: string;
  file?: string;
  message: string;
}

export interface Findings {
  /** Empty without a baseline. */
  files: FileVerdict[];
  timings: TimingChange[];
  limits: Problem[];
  failures: Problem[];
  /** How many facts and timings were held to the baseline or to a limit. */
  checked: number;
  /** Tolerances on timings that the baseline has no like figure for. */
  uncheckedLimits: Problem[];
  /** Changes that are no drift, such as a new metric. */
  notes: string[];
  warnings: Warning[];
}

export interface Side {
  folder: string;
  /** Its name and version. */
  engine: string;
  source: "measured" | "simulated";
}

export interface CaptureReport extends Findings {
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
  recorded?: Side;
  now?: Side;
  experiments: string[];
  /** The run's timings. A comparison of two folders has no cases. */
  result: ResultDocument;
}
