// The lines of the probe's file: one for each question that was asked again, and then a summary.
import { z } from "zod";
import { nonNegative } from "../parse.js";
import { DIFFERENCES } from "./difference.js";

/** A hit may lack the prompt's end, since a tier stores whole chunks, such as LMCache's of 256 tokens. */
const MIN_HIT_SHARE = 0.75;

export const answerSchema = z.object({
  /** The line of the ledger that the question is about, and the code in it. */
  line: nonNegative,
  code: z.string(),
  /** The reply from the first tier, and the one after the eviction. */
  before: z.string(),
  after: z.string(),
  /** The first of them holds the code. */
  recalled: z.boolean(),
  difference: z.enum(DIFFERENCES),
  logprob_shift: z.number().optional(),
});

export const summarySchema = z.object({
  summary: z.literal(true),
  /** The ledger's id, from which its codes derive. */
  ledger: z.string(),
  prompt_tokens: nonNegative,
  /** The first question's cached tokens: when new, from the first tier, and after the eviction. */
  cold_cached_tokens: nonNegative,
  first_tier_cached_tokens: nonNegative,
  cached_tokens: nonNegative,
  /** How many of the last came from a lower tier. Null if the server does not say. */
  lower_tier_tokens: nonNegative.nullable(),
  eviction: z.object({ prompts: nonNegative, tokens: nonNegative, doubt: z.string().optional() }),
  /** The replies before the eviction came from a lower tier as well. */
  references_were_restored: z.boolean(),
  /** The first question got the same reply when new as from the first tier. */
  cold_matches_first_tier: z.boolean(),
  /** The same comparison rejects the reply to a question that is asked without the ledger. */
  depends_on_ledger: z.boolean(),
});

/** In place of the summary, where the server cannot be probed. */
export const notProbedSchema = z.object({ summary: z.literal(true), not_probed: z.string() });

export type AnswerRow = z.output<typeof answerSchema>;
export type Summary = z.output<typeof summarySchema>;

/** The fewest cached tokens that count as a hit. Large pages can cut the first tier's own hit short. */
export function minHitTokens(promptTokens: number, firstTierCachedTokens: number): number {
  const fullHit = firstTierCachedTokens >= promptTokens / 2 ? firstTierCachedTokens : promptTokens;
  return MIN_HIT_SHARE * fullHit;
}
