import { sum } from "@llmkit/core";
import { defineEngine, type GetText, type JsonObject, type ServerLimits } from "../engine.js";
import { readMetricsPage } from "../metrics.js";
import { parsePrometheus, parsePrometheusLabels } from "../prometheus.js";
import {
  booleanOrUndefined,
  firstCount,
  firstText,
  nonEmptyText,
  objectOrEmpty,
  objectsIn,
  parseObject,
  pick,
  textOrNone,
} from "../replies.js";
import type { ServerSettings } from "../settings.js";
import { vllmLog } from "./vllm-log.js";
import { vllmMetrics } from "./vllm-metrics.js";
import { vllmCacheTiers, vllmLogprobs } from "./vllm-replies.js";
import { vllmTuning } from "./vllm-tuning.js";

/** Each data-parallel rank has one sample of this metric, with its cache's settings as labels. */
const CACHE_CONFIG_METRIC = "vllm:cache_config_info";
/** vLLM has this route only under VLLM_SERVER_DEV_MODE=1. No other states its dtype, its sizes or its running limit. */
const CONFIG_PATH = "/server_info?config_format=json";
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
  readSettings,
  limitSettings: {
    running: "--max-num-seqs",
    kv: "--gpu-memory-utilization",
    prefill: "--max-num-batched-tokens",
  },
  flushCache: {
    path: "/reset_prefix_cache",
    hint: "vLLM needs VLLM_SERVER_DEV_MODE=1 and no running request",
  },
  pinToRank: (rank) => ({ headers: { "x-data-parallel-rank": String(rank) } }),
  isRunningCountSlow: true,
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
    usedBy: "capture-experiments, tune-serving and tune-experts",
    install: "run `pip install vllm`, and put it on the PATH",
    check: { kind: "python-script", modules: ["vllm.engine.arg_utils"], versionArgs: ["--version"] },
    pythonPackages: { vllm: ["vllm"] },
    offlineEnv: { VLLM_NO_USAGE_STATS: "1" },
  },

  cacheTiers: vllmCacheTiers,
  logprobs: vllmLogprobs,
  log: vllmLog,
  metrics: vllmMetrics,
  tuning: vllmTuning,
});

async function readLimits(get: GetText): Promise<ServerLimits> {
  const ranks = await readCacheConfigs(get);
  const { scheduler_config } = await readConfig(get);
  const settings = pick(ranks[0] ?? {}, SPEED_SETTINGS);
  return {
    maxKvTokens: sum(ranks.map(kvTokensOf)) || undefined,
    maxRunning: firstCount(Number(objectOrEmpty(scheduler_config).max_num_seqs) * (ranks.length || 1)),
    dpSize: ranks.length || undefined,
    settings,
    hardware: { kvDtype: nonEmptyText(settings.cache_dtype) },
  };
}

async function readSettings(get: GetText, model: string): Promise<ServerSettings> {
  const [cache] = await readCacheConfigs(get);
  const config = await readConfig(get);
  const { dtype, quantization } = objectOrEmpty(config.model_config);
  const { tensor_parallel_size, pipeline_parallel_size } = objectOrEmpty(config.parallel_config);
  const listed = objectsIn(parseObject(await firstText(get, ["/v1/models"])).data);
  const isCacheOn = cache?.enable_prefix_caching && cache.enable_prefix_caching === "True";
  return {
    weights: nonEmptyText(listed.find(({ id }) => id === model)?.root),
    dtype: nonEmptyText(dtype)?.replace("torch.", ""),
    quantization: textOrNone(quantization),
    kvDtype: cache?.cache_dtype,
    tensorParallelSize: firstCount(tensor_parallel_size),
    pipelineParallelSize: firstCount(pipeline_parallel_size),
    prefillTokens: firstCount(objectOrEmpty(config.scheduler_config).max_num_batched_tokens),
    prefixCache: booleanOrUndefined(isCacheOn),
    speculation: await readSpeculation(get, config),
  };
}

/** Without the config, the metrics can still show that vLLM does not speculate, since it then counts no drafts. */
async function readSpeculation(
  get: GetText,
  { speculative_config }: JsonObject,
): Promise<string | undefined> {
  const method = textOrNone(speculative_config && objectOrEmpty(speculative_config).method);
  const counters = vllmMetrics.read(readMetricsPage(await firstText(get, ["/metrics"])))?.counters;
  const isOff = counters !== undefined && counters.verifySteps === undefined;
  return method ?? (isOff ? "none" : undefined);
}

async function readCacheConfigs(get: GetText): Promise<Record<string, string>[]> {
  return parsePrometheus(await firstText(get, ["/metrics"]))
    .filter(({ name }) => name === CACHE_CONFIG_METRIC)
    .map(({ labelText }) => parsePrometheusLabels(labelText));
}

async function readConfig(get: GetText): Promise<JsonObject> {
  return objectOrEmpty(parseObject(await firstText(get, [CONFIG_PATH])).vllm_config);
}

function kvTokensOf(labels: Record<string, string>): number {
  // Older releases state only the blocks.
  return Number(labels.kv_cache_size_tokens) || Number(labels.num_gpu_blocks) * Number(labels.block_size);
}
