// What vLLM says of a completion beside its text.
import { sum } from "@llmkit/core";
import type { EngineCacheTiers } from "../cache-tiers.js";
import { type EngineLogprobs, tokenChoice } from "../logprobs.js";
import { parsePrometheus, parsePrometheusLabels } from "../prometheus.js";
import { listOrEmpty, objectOrEmpty, objectsIn } from "../replies.js";

/** A reply's `cached_tokens` add the pool's hits to those of a KV connector. Only the metrics tell them apart. */
export const vllmCacheTiers: EngineCacheTiers = {
  reportingFlag: "--enable-prompt-tokens-details",
  inMetrics(text) {
    const samples = parsePrometheus(text).filter(({ name }) => name === "vllm:prompt_tokens_by_source_total");
    if (samples.length === 0) return undefined;
    const tokensFrom = (source: string): number => {
      const own = samples.filter(({ labelText }) => parsePrometheusLabels(labelText).source === source);
      return sum(own.map(({ value }) => value));
    };
    return { first: tokensFrom("local_cache_hit"), lower: tokensFrom("external_kv_transfer") };
  },
};

export const vllmLogprobs: EngineLogprobs = {
  // Two tokens can have the same text, so they are named by their ids.
  fields: (count) => ({ logprobs: count, return_tokens_as_token_ids: true }),
  read({ choices }) {
    const { tokens, top_logprobs } = objectOrEmpty(objectsIn(choices)[0]?.logprobs);
    return listOrEmpty(tokens).map((token, position) =>
      tokenChoice(token, Object.entries(objectOrEmpty(listOrEmpty(top_logprobs)[position]))),
    );
  },
};
