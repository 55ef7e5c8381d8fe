// What the report keeps of the results that it is given. One result document is called a run.
import type { Case, ResultDocument, Warning } from "@llmkit/results";
import type { Card } from "./outline-types.js";
import type { Setup } from "./setup.js";

/** A result, or a file that could not be read. The label is usually the file's name. */
export type ReportInput = { label: string; document: ResultDocument } | UnreadableInput;

export interface UnreadableInput {
  label: string;
  /** Why the file could not be read. */
  unreadable: string;
}

/**
 * - `bad-verdict`: the run's own answer is bad, as with a regression, drift or a broken installation.
 * - `failed`: the run has failures or is incomplete.
 * - `undecided`: the run gave no answer, as with a comparison that cannot tell or a check that was skipped.
 */
export type RunStatus = "bad-verdict" | "failed" | "undecided" | "fine";

/** What is kept of every result. */
export interface RunSummary
  extends Pick<ResultDocument, "tool" | "runId" | "rank" | "worldSize" | "startedAt" | "environment"> {
  label: string;
  startedMs: number;
  sources: string[];
  machine: Setup;
  cases: CaseSummary[];
  card: Card;
  status: RunStatus;
  problems: string[];
  warnings: Warning[];
  /** The verdict of a comparison or of a capture check. */
  verdict?: string;
  /** For a comparison: how many cases it matched, and the runs on its two sides. */
  compared?: { cases: number; runIds: string[] };
  /** The result is from one rank of several, so its figures cover only a part of the load. */
  isUnmergedRank: boolean;
}

export interface CaseSummary {
  /** The case without its histograms, series and tables, which are most of a result's size. */
  case: Case;
  /** A key that is the same for one workload in any run. */
  identity: string;
  setup: Setup;
  /** Why the case's figures cannot be taken as they stand, such as "3 failed". */
  flaw?: string;
}

/** A run that the report draws in full, and whose whole document is therefore kept. */
export interface DetailedRun extends RunSummary {
  document: ResultDocument;
}

/** One case of one run. */
export interface HistoryEntry {
  run: RunSummary;
  summary: CaseSummary;
}

/** The runs of one workload on one setup. */
export interface History {
  /** Oldest first. */
  entries: HistoryEntry[];
  /** What tells it from the other histories of its workload, such as `model=a`. Empty if it is the only one. */
  label: string;
}

export interface ReportRuns {
  /** Oldest first. */
  all: RunSummary[];
  /** The runs to draw in full, in the order given. */
  detailed: DetailedRun[];
  /** For each workload, its histories. */
  histories: History[][];
  unreadable: UnreadableInput[];
}
