// What a whole reply of SGLang's /generate says beside its text.
import { isObject } from "@llmkit/core";
import type { EngineCacheTiers } from "../cache-tiers.js";
import { type EngineLogprobs, tokenChoice } from "../logprobs.js";
import { firstCount, listOrEmpty, objectOrEmpty } from "../replies.js";

export const sglangCacheTiers: EngineCacheTiers = {
  inReply({ meta_info }) {
    // The details are null without a hit, and have `storage` only with a storage backend.
    const details = objectOrEmpty(meta_info).cached_tokens_details;
    if (!isObject(details)) return undefined;
    return {
      first: firstCount(details.device) ?? 0,
      lower: (firstCount(details.host) ?? 0) + (firstCount(details.storage) ?? 0),
    };
  },
};

export const sglangLogprobs: EngineLogprobs = {
  fields: (count) => ({ return_logprob: true, top_logprobs_num: count }),
  read({ meta_info }) {
    const { output_token_logprobs, output_top_logprobs } = objectOrEmpty(meta_info);
    return listOrEmpty(output_token_logprobs).map((entry, position) => {
      const [chosenId] = idAndLogprob(entry);
      const candidates = listOrEmpty(listOrEmpty(output_top_logprobs)[position]);
      return tokenChoice(chosenId, candidates.map(idAndLogprob));
    });
  },
};

function idAndLogprob(entry: unknown): unknown[] {
  const [logprob, id] = listOrEmpty(entry);
  return [id, logprob];
}
