import { groupBy } from "@llmkit/core";
import { difference, type EngineMetrics, type ServerCounters } from "../metrics.js";
import type { MetricsPage } from "../metrics-page.js";
import { type PrometheusSample, parsePrometheusLabels } from "../prometheus.js";

/** Processes that differ only in these labels work on the same requests. */
const SAME_BATCH_LABEL = /\b(tp_rank|pp_rank|moe_ep_rank|pid)="\d*",?/g;

export const sglangMetrics: EngineMetrics = {
  read(page) {
    const running = page.total("sglang:num_running_reqs");
    if (running === undefined && page.total("sglang:num_requests_total") === undefined) return undefined;
    // A counter appears only when it is first raised.
    const count = (name: string): number => page.total(`sglang:${name}`) ?? 0;
    const queueS = page.total("sglang:queue_time_seconds_sum");
    return {
      counters: {
        finishedRequests: count("num_requests_total"),
        inputTokens: count("prompt_tokens_total"),
        cachedTokens: count("cached_tokens_total"),
        prefilledTokens: count("prompt_tokens_total") - count("cached_tokens_total"),
        outputTokens: count("generation_tokens_total"),
        preemptions: count("num_retracted_requests_total"),
        ttftS: count("time_to_first_token_seconds_sum"),
        ttftCount: count("time_to_first_token_seconds_count"),
        queueS,
        queueCount: page.total("sglang:queue_time_seconds_count"),
        runningS: difference(count("e2e_request_latency_seconds_sum"), queueS),
        ...speculation(page),
      },
      // SGLang sets these only at a prefill, and at every 40th step of decoding.
      gauges: {
        running,
        waiting: page.total("sglang:num_queue_reqs"),
        kvUsage: page.max("sglang:token_usage"),
      },
    };
  },

  withoutRepeats(samples) {
    const totals = samples.filter((sample) => !isOnePriority(sample));
    const keyOf = ({ name, labelText }: PrometheusSample): string =>
      `${name} ${labelText.replace(SAME_BATCH_LABEL, "")}`;
    // Of such processes, some report a figure and the others leave it at 0.
    return groupBy(totals, keyOf).map((same) => same.reduce((a, b) => (b.value > a.value ? b : a)));
  },

  settingName: /^sglang:(page_size|context_len|spec_num_steps|spec_num_draft_tokens)$/,
};

/** With priority scheduling, a gauge of requests has its total under an empty priority, and each priority too. */
function isOnePriority({ name, labelText }: PrometheusSample): boolean {
  return name.endsWith("_reqs") && Boolean(parsePrometheusLabels(labelText).priority);
}

/** SGLang counts only the verifications. The prefill gives a reply one token, and each verification one of its own. */
function speculation(page: MetricsPage): ServerCounters {
  const verifySteps = page.total("sglang:spec_verify_calls_total") ?? 0;
  const outputTokens = page.total("sglang:generation_tokens_total") ?? 0;
  const requests = page.total("sglang:num_requests_total") ?? 0;
  return { verifySteps, acceptedDraftTokens: outputTokens - requests - verifySteps };
}
