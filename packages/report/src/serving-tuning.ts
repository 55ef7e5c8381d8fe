// What the card and the trials of `llmkit tune-serving` share: its words, and the part that each trial played.
import type { ServingAnswer } from "@llmkit/results";
import type { Extras } from "@llmkit/results/read-extras";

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
