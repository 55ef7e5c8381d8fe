// The routes that generate nothing. They answer in the shapes that SGLang does.

import { driftOf, faultsDue } from "../faults.js";
import { detokenize } from "../model/tokenizer.js";
import type { SimulatorState } from "../state.js";
import { packageVersion } from "../version.js";
import { chatIds, idsOf, parseBody, textIds } from "./parse.js";
import { Refusal } from "./respond.js";

export interface InfoRoute {
  methods: string[];
  /** Answers without the API key, as SGLang does for probes and scrapers. */
  isPublic?: boolean;
  /** An object is sent as JSON and a string as plain text. */
  answer(state: SimulatorState, body: Buffer): object | string;
}

const startedAt = Math.floor(Date.now() / 1000);

const get = (answer: InfoRoute["answer"]): InfoRoute => ({ methods: ["GET", "HEAD"], answer });
const post = (answer: InfoRoute["answer"]): InfoRoute => ({ methods: ["POST"], answer });

const health: InfoRoute = { ...get(() => ""), isPublic: true };

const metricsRoute: InfoRoute = {
  ...get(({ metrics, settings, scheduler, pool }) => metrics.text(settings, scheduler, pool)),
  isPublic: true,
};

const models = get(({ settings: { model, contextLength } }) => ({
  object: "list",
  data: [
    {
      id: model,
      object: "model",
      created: startedAt,
      owned_by: "llmkit-simulator",
      root: model,
      parent: null,
      max_model_len: contextLength,
    },
  ],
}));

const modelInfo = get(({ settings: { model } }) => ({
  model_path: model,
  tokenizer_path: model,
  is_generation: true,
  weight_version: "default",
}));

const serverInfo = get(({ settings, metrics }) => {
  if (settings.faults.some(({ kind }) => kind === "empty-server-info")) return "";
  const { model, kvTokens, timing, ttftMs, tpotMs } = settings;
  const { prefillMsPerToken, decodeBaseMs, decodeMsPerSequence, decodeMsPerKvToken } = settings;
  const times =
    timing === "fixed"
      ? { ttftMs, tpotMs }
      : { prefillMsPerToken, decodeBaseMs, decodeMsPerSequence, decodeMsPerKvToken };
  const maxRunning = timing === "batching" ? settings.maxRunning : null;
  return {
    version: packageVersion(),
    model_path: model,
    tokenizer_path: model,
    served_model_name: model,
    context_length: settings.contextLength,
    max_total_num_tokens: kvTokens,
    max_running_requests: maxRunning,
    page_size: settings.blockSize,
    disable_radix_cache: !settings.prefixCache,
    tp_size: 1,
    dp_size: 1,
    internal_states: [
      { effective_max_running_requests_per_dp: maxRunning, memory_usage: { token_capacity: kvTokens } },
    ],
    simulator: { timing, ...times, ...metrics.stats },
  };
});

const tokenizeRoute = post(({ settings }, bytes) => {
  const body = parseBody(bytes);
  // Drift that hits every request shows here too, so that a client can adjust a prompt until it is exact.
  const constantFaults = settings.faults.filter(({ every = 1, skip = 0 }) => every === 1 && skip === 0);
  const drift = driftOf(faultsDue(constantFaults, 1));
  const tokens = body.messages ? chatIds(body.messages, drift) : textIds("prompt", body.prompt, drift);
  return { tokens, count: tokens.length, max_model_len: settings.contextLength };
});

const detokenizeRoute = post((_, bytes) => ({ text: detokenize(idsOf("tokens", parseBody(bytes).tokens)) }));

const flushCache: InfoRoute = {
  methods: ["GET", "POST"],
  answer({ scheduler, pool }) {
    if (scheduler.running + scheduler.waiting > 0) {
      throw new Refusal(400, "the cache was not flushed, because requests are running or waiting");
    }
    pool.flush();
    return "Cache flushed.\n";
  },
};

export const infoRoutes = new Map<string, InfoRoute>([
  ["/health", health],
  ["/health_generate", health],
  ["/metrics", metricsRoute],
  ["/v1/models", models],
  ["/model_info", modelInfo],
  ["/get_model_info", modelInfo],
  ["/server_info", serverInfo],
  ["/get_server_info", serverInfo],
  ["/tokenize", tokenizeRoute],
  ["/v1/tokenize", tokenizeRoute],
  ["/detokenize", detokenizeRoute],
  ["/v1/detokenize", detokenizeRoute],
  ["/flush_cache", flushCache],
]);
