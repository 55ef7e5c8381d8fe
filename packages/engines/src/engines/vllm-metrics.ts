import { difference, type EngineMetrics } from "../metrics.js";

export const vllmMetrics: EngineMetrics = {
  read(page) {
    const total = (name: string): number | undefined => page.total(`vllm:${name}`);
    const inputTokens = total("prompt_tokens_total");
    if (inputTokens === undefined) return undefined;
    // Older releases have only the second, which leaves out what a KV connector supplied.
    const cachedTokens = total("prompt_tokens_cached_total") ?? total("prefix_cache_hits_total");
    return {
      counters: {
        finishedRequests: total("request_success_total"),
        inputTokens,
        cachedTokens,
        prefilledTokens: difference(inputTokens, cachedTokens),
        outputTokens: total("generation_tokens_total"),
        preemptions: total("num_preemptions_total"),
        ttftS: total("time_to_first_token_seconds_sum"),
        ttftCount: total("time_to_first_token_seconds_count"),
        queueS: total("request_queue_time_seconds_sum"),
        queueCount: total("request_queue_time_seconds_count"),
        runningS: total("request_inference_time_seconds_sum"),
        prefillS: total("request_prefill_time_seconds_sum"),
        verifySteps: total("spec_decode_num_drafts_total"),
        draftTokens: total("spec_decode_num_draft_tokens_total"),
        acceptedDraftTokens: total("spec_decode_num_accepted_tokens_total"),
      },
      gauges: {
        running: total("num_requests_running"),
        waiting: total("num_requests_waiting"),
        // Despite its name, this is a share from 0 to 1.
        kvUsage: page.max("vllm:kv_cache_usage_perc"),
      },
    };
  },
};
