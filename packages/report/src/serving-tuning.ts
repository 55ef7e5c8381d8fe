// What the card and the trials of `llmkit tune-serving` share: its words, and the part that each trial played.
import type { ServingAnswer } from "@llmkit/results";
import type { Extras } from "@llmkit/results/read-extras";
import { min } from "d3-array";
import { shortageOf } from "./key-figures.js";

const TAIL_PERCENTILE = 99;

export type ServingTuning = Extras["servingTuning"];
export type ServingTrial = ServingTuning["trials"][number];

/** What the search maximised. Either is in requests a second. */
export function scoreTitle({ objective }: ServingTuning): string {
  return objective === "rate" ? "Highest rate" : "Goodput";
}

export function hasVerdict({ answer }: ServingTuning, verdict: ServingAnswer["verdict"]): boolean {
  return answer?.verdict === verdict;
}

/** The best flag set of a search is a winner only if the confirmation bore it out, or the defaults cannot serve. */
export function hasWinner(tuning: ServingTuning): boolean {
  return hasVerdict(tuning, "better") || hasVerdict(tuning, "defaults-failed");
}

export function bestSetName(tuning: ServingTuning): string {
  return hasWinner(tuning) ? "winner" : "best candidate";
}

/** Whether a trial ran the best flag set. */
export function isBest({ number }: ServingTrial, { best }: ServingTuning): boolean {
  return best?.trials.includes(number) ?? false;
}

/** Says so if one of the trials had too few requests for a p99, which is then little more than the maximum. */
export function tailShortage(trials: ServingTrial[]): string | undefined {
  return shortageOf(
    min(trials, ({ figures }) => figures?.completed || undefined),
    TAIL_PERCENTILE,
  );
}
