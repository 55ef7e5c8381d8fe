import type { EngineMetrics } from "../metrics.js";

/** llama-server has them with `--metrics`. Build 9222 lacks those of the cache and of speculation. */
export const llamaServerMetrics: EngineMetrics = {
  read(page) {
    const total = (name: string): number | undefined => page.total(`llamacpp:${name}`);
    const prefilledTokens = total("prompt_tokens_total");
    if (prefilledTokens === undefined) return undefined;
    const cachedTokens = total("prompt_tokens_cached_total");
    const prefillS = total("prompt_seconds_total") ?? 0;
    return {
      counters: {
        inputTokens: cachedTokens === undefined ? undefined : prefilledTokens + cachedTokens,
        cachedTokens,
        prefilledTokens,
        outputTokens: total("tokens_predicted_total"),
        runningS: prefillS + (total("tokens_predicted_seconds_total") ?? 0),
        prefillS,
        verifySteps: total("spec_decode_num_drafts_total"),
        draftTokens: total("spec_decode_num_draft_tokens_total"),
        acceptedDraftTokens: total("spec_decode_num_accepted_tokens_total"),
      },
      gauges: { running: total("requests_processing"), waiting: total("requests_deferred") },
    };
  },
};
