// What a merge keeps of each rank's document.
import type { Case, Launch, Repeat, ResultDocument } from "../document.js";
import type { HistogramSum, HistogramSummary } from "./histograms.js";

/** A rank's document without its cases. */
export interface Rank extends Launch, Omit<ResultDocument, "cases"> {
  /** Names the rank's file in errors. */
  origin: string;
}

/** One rank's part in one repeat. */
export interface RankRepeat extends Omit<Repeat, "distributions"> {
  rank: Rank;
  /** When the repeat started, by rank 0's clock. */
  startMs: number;
  /** Each metric's value in this repeat. */
  values: Record<string, number | undefined>;
  /** By the name of the distribution. */
  summaries: Record<string, HistogramSummary | undefined>;
}

/** One rank's part in one case. */
export interface RankCase extends Omit<Case, "repeats"> {
  rank: Rank;
  repeats: RankRepeat[];
}

/** One case, with the parts of all the ranks that measured it. */
export interface GatheredCase {
  parts: RankCase[];
  /** For each repeat, the sum of the ranks' histograms by the name of the distribution. */
  histograms: Map<string, HistogramSum>[];
}
