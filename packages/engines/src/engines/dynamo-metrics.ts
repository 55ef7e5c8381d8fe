import { difference, type EngineMetrics } from "../metrics.js";

/**
 * The frontend's own. It knows nothing of its workers' queues or pools: its `queued_requests` are all those that have
 * no token yet, so they are not read as a queue.
 */
export const dynamoMetrics: EngineMetrics = {
  read(page) {
    if (!page.names.some((name) => name.startsWith("dynamo_frontend_"))) return undefined;
    // A model's series appear with its first request.
    const count = (name: string): number => page.total(`dynamo_frontend_${name}`) ?? 0;
    const inputTokens = count("input_sequence_tokens_sum");
    // Only some workers report their cached tokens.
    const cachedTokens = page.total("dynamo_frontend_cached_tokens_sum");
    return {
      counters: {
        finishedRequests: count("requests_total"),
        inputTokens,
        cachedTokens,
        prefilledTokens: difference(inputTokens, cachedTokens),
        outputTokens: count("output_sequence_tokens_sum"),
        ttftS: count("time_to_first_token_seconds_sum"),
        ttftCount: count("time_to_first_token_seconds_count"),
      },
      gauges: {},
    };
  },
  settingName: /^dynamo_frontend_model_/,
};
