import { sum } from "@llmkit/core";
import { defineEngine, type GetText, type ServerLimits } from "../engine.js";
import { parsePrometheus, parsePrometheusLabels } from "../prometheus.js";
import { firstCount, firstText, nonEmptyText, pick } from "../replies.js";
import { vllmLog } from "./vllm-log.js";
import { vllmMetrics } from "./vllm-metrics.js";

/** Each data-parallel rank has one sample of this metric, with its cache's settings as labels. */
const CACHE_CONFIG_METRIC = "vllm:cache_config_info";
const SPEED_SETTINGS = ["cache_dtype", "enable_prefix_caching"];

export const vllm = defineEngine({
  name: "vllm",
  owner: "vllm",
  defaultPort: 8000,
  ownRoute: "completions",
  backends: { vllm: "completions", "vllm-chat": "chat" },
  infoPaths: ["/version"],
  describe: (info, model) => ({
    version: nonEmptyText(info.version),
    contextLength: firstCount(model.max_model_len),
  }),
  readLimits,
  flushCache: {
    path: "/reset_prefix_cache",
    hint: "vLLM needs VLLM_SERVER_DEV_MODE=1 and no running request",
  },
  tokenizeFields: (text) => ({ prompt: text, add_special_tokens: false }),

  launch: {
    program: ["vllm", "serve"],
    modelArgs: (model) => [model],
    modelFlags: ["--model", "--config"],
    limitFlags: {
      maxRunning: ["--max-num-seqs"],
      contextLength: ["--max-model-len"],
      noPrefixCache: ["--no-enable-prefix-caching"],
    },
    apiKeyVariable: "VLLM_API_KEY",
    reportingFlags: "--enable-prompt-tokens-details",
    exampleModel: "Qwen/Qwen3-8B",
  },

  installation: {
    usedBy: "capture-experiments and tune-experts",
    install: "run `pip install vllm`, and put it on the PATH",
    check: { kind: "python-script", modules: ["vllm.engine.arg_utils"], versionArgs: ["--version"] },
    pythonPackages: { vllm: ["vllm"] },
    offlineEnv: { VLLM_NO_USAGE_STATS: "1" },
  },

  log: vllmLog,
  metrics: vllmMetrics,
});

async function readLimits(get: GetText): Promise<ServerLimits> {
  const ranks = parsePrometheus(await firstText(get, ["/metrics"]))
    .filter(({ name }) => name === CACHE_CONFIG_METRIC)
    .map(({ labelText }) => parsePrometheusLabels(labelText));
  const settings = pick(ranks[0] ?? {}, SPEED_SETTINGS);
  return {
    maxKvTokens: sum(ranks.map(kvTokensOf)) || undefined,
    dpSize: ranks.length || undefined,
    settings,
    hardware: { kvDtype: nonEmptyText(settings.cache_dtype) },
  };
}

function kvTokensOf(labels: Record<string, string>): number {
  // Older releases state only the blocks.
  return Number(labels.kv_cache_size_tokens) || Number(labels.num_gpu_blocks) * Number(labels.block_size);
}
