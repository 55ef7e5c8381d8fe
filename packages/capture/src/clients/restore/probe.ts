// Checks that a lower cache tier gives back the pages that it was given. `run.ts` gathers the evidence, and this file
// judges it: the prompt must have left the first tier, have come from the cache all the same, and give the same output.
import type { ProbeSettings } from "../../suite/schema.js";
import { blindProbeWarning, type Fact, type FileKind, unknownFact } from "../kind.js";
import { readRows } from "../parse.js";
import {
  type AnswerRow,
  answerSchema,
  minHitTokens,
  notProbedSchema,
  type Summary,
  summarySchema,
} from "./rows.js";
import { runRestore } from "./run.js";

const EVICTED = "evicted";
const FROM_CACHE = "from cache";
const SAME_OUTPUT = "same output";
const FACTS = [EVICTED, FROM_CACHE, SAME_OUTPUT];
/** Rounding changes a few replies. If it seems to have changed more than this share, little was compared. */
const MAX_ROUNDED_SHARE = 0.5;

export const restore: FileKind<ProbeSettings["kv-restore"]> = {
  run: runRestore,

  async read(path) {
    const [summary] = await readRows(path, "summary", summarySchema.or(notProbedSchema));
    if ("not_probed" in summary) {
      return { facts: new Map(FACTS.map((name) => [name, unknownFact(summary.not_probed)])) };
    }

    const minTokens = minHitTokens(summary.prompt_tokens, summary.first_tier_cached_tokens);
    const facts = new Map<string, Fact>();
    facts.set(EVICTED, evictedFact(summary, minTokens));
    facts.set(FROM_CACHE, fromCacheFact(summary, minTokens));
    // A prompt that was computed again has no restored pages to judge.
    if (summary.cached_tokens < minTokens) return { facts };

    const answers = await readRows(path, "line", answerSchema);
    const sameOutput = sameOutputFact(summary, answers);
    facts.set(SAME_OUTPUT, sameOutput);
    const recalled = answers.filter((answer) => answer.recalled).length;
    if (sameOutput.value !== true || recalled > answers.length / 2) return { facts };
    const message = `the model recalls only ${recalled} of ${answers.length} codes, so a few wrong pages may not show`;
    return { facts, warnings: [blindProbeWarning(message)] };
  },

  names: () => ({ facts: FACTS, timings: [] }),
};

/** A miss proves the eviction. For a hit, the server's own word on the tier counts before the size of what was sent. */
function evictedFact({ cached_tokens, lower_tier_tokens, eviction }: Summary, minTokens: number): Fact {
  const evicted: Fact = { value: true, mustBeTrue: true };
  if (cached_tokens < minTokens) return evicted;
  if (lower_tier_tokens === null) return eviction.doubt ? unknownFact(eviction.doubt) : evicted;
  if (lower_tier_tokens >= minTokens) return evicted;
  const stayed = `${cached_tokens - lower_tier_tokens} of its tokens were still in the first tier`;
  return unknownFact(`${stayed} after ${eviction.tokens} others; raise evict-tokens`);
}

function fromCacheFact(summary: Summary, minTokens: number): Fact {
  const { prompt_tokens, cold_cached_tokens, first_tier_cached_tokens, cached_tokens } = summary;
  if (cold_cached_tokens >= minTokens) {
    return unknownFact(`the server reported ${cold_cached_tokens} cached tokens for a prompt that was new`);
  }
  const value = cached_tokens >= minTokens;
  const counts = `${cached_tokens} of ${prompt_tokens} tokens were cached after the eviction, and ${first_tier_cached_tokens} before it`;
  return {
    value,
    mustBeTrue: true,
    detail: value ? counts : `the reply did not come from the cache: ${counts}`,
  };
}

function sameOutputFact(summary: Summary, answers: AnswerRow[]): Fact {
  const having = (kind: AnswerRow["difference"]): AnswerRow[] =>
    answers.filter(({ difference }) => difference === kind);
  const unexplained = having("unexplained");
  // Without log-probabilities, only a server whose cold and cached replies agree can be held to the same text.
  const wrong = [...having("beyond-rounding"), ...(summary.cold_matches_first_tier ? unexplained : [])];
  if (wrong.length > 0) {
    const [{ line, before, after }] = wrong;
    const example = `about line ${line}, ${JSON.stringify(before)} became ${JSON.stringify(after)}`;
    const detail = `${wrong.length} of ${answers.length} replies changed after the eviction; ${example}`;
    return { value: false, mustBeTrue: true, detail };
  }
  if (unexplained.length > 0) {
    return unknownFact(
      "replies changed, but they vary without an eviction too, and have no log-probabilities",
    );
  }
  if (!summary.depends_on_ledger) {
    return unknownFact(
      "the replies are much the same without the long prompt, so wrong pages would not show",
    );
  }
  if (summary.references_were_restored && !answers.every(({ recalled }) => recalled)) {
    return unknownFact("the replies to compare with were restored too; let the first tier cache prompts");
  }
  const rounded = having("rounding").length;
  if (rounded > MAX_ROUNDED_SHARE * answers.length) {
    return unknownFact(`${rounded} of ${answers.length} replies changed, each by what could be rounding`);
  }
  return { value: true, mustBeTrue: true };
}
