// Tells rounding from wrong KV values. A sum that is taken in another order changes the logits a little, and so can
// change a greedy token only where two tokens nearly tie. Where two replies part, each prefers its own token to the
// other's by some log-probability, and the sum of those two leads is how far the logits must have moved.
import { maxOf, minOf } from "@llmkit/core";
import type { TokenChoice } from "@llmkit/engines";
import type { Answer } from "./server.js";

/** `unexplained`: the texts differ, and the server gives no log-probabilities that could say why. */
export const DIFFERENCES = ["none", "rounding", "beyond-rounding", "unexplained"] as const;

export interface Difference {
  difference: (typeof DIFFERENCES)[number];
  /** How far the logits moved at least, where the replies part. */
  logprob_shift?: number;
}

type Output = Pick<Answer, "text" | "choices">;

export function differenceOf(before: Output, after: Output, tolerance: number): Difference {
  if (before.text === after.text) return { difference: "none" };
  const position = before.choices.findIndex(({ token }, index) => token !== after.choices[index]?.token);
  const old = before.choices[position];
  const now = after.choices[position];
  if (!old?.logprobs.size || !now?.logprobs.size) return { difference: "unexplained" };

  const shift = leadOver(now.token, old) + leadOver(old.token, now);
  return {
    difference: shift < tolerance ? "rounding" : "beyond-rounding",
    logprob_shift: Number(shift.toFixed(3)),
  };
}

/** A token that is not listed is at most as likely as the last one that is, so the lead is never overstated. */
function leadOver(otherToken: string, { token, logprobs }: TokenChoice): number {
  const listed = [...logprobs.values()];
  return (logprobs.get(token) ?? maxOf(listed)) - (logprobs.get(otherToken) ?? minOf(listed));
}
