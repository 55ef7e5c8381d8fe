// What a whole reply of llama-server's /completion says beside its text.
import type { EngineCacheTiers } from "../cache-tiers.js";
import { type EngineLogprobs, tokenChoice } from "../logprobs.js";
import { objectsIn } from "../replies.js";

/** `cache_n` counts a prompt that `--cache-ram` restored like one that its slot still held. */
export const llamaServerCacheTiers: EngineCacheTiers = {
  slotOf: ({ id_slot }) => (typeof id_slot === "number" && id_slot >= 0 ? id_slot : undefined),
};

export const llamaServerLogprobs: EngineLogprobs = {
  fields: (count) => ({ n_probs: count }),
  read: ({ completion_probabilities }) =>
    objectsIn(completion_probabilities).map((position) => {
      const candidates = objectsIn(position.top_logprobs).map(({ id, logprob }) => [id, logprob]);
      return tokenChoice(position.id, candidates);
    }),
};
