import { defineEngine, type GetText, type JsonObject, type ServerLimits } from "../engine.js";
import { firstCount, firstText, nonEmptyText, objectsIn, parseObject, pick, textOrNone } from "../replies.js";
import type { ServerSettings } from "../settings.js";
import { sglangLog } from "./sglang-log.js";
import { sglangMetrics } from "./sglang-metrics.js";
import { sglangCacheTiers, sglangLogprobs } from "./sglang-replies.js";
import { sglangTuning } from "./sglang-tuning.js";

// Older releases have only the second.
const INFO_PATHS = ["/server_info", "/get_server_info"];

const SPEED_SETTINGS = [
  "tp_size",
  "dp_size",
  "ep_size",
  "pp_size",
  "chunked_prefill_size",
  "quantization",
  "kv_cache_dtype",
  "attention_backend",
  "speculative_algorithm",
  "disable_radix_cache",
  "disable_cuda_graph",
];

export const sglang = defineEngine({
  name: "sglang",
  owner: "sglang",
  defaultPort: 30_000,
  ownRoute: "generate",
  // These are the names in SGLang's own serving benchmark.
  backends: {
    sglang: "generate",
    "sglang-native": "generate",
    "sglang-oai": "completions",
    "sglang-oai-chat": "chat",
  },
  infoPaths: INFO_PATHS,
  trimInfo,
  describe: (info, model) => ({
    version: nonEmptyText(info.version),
    contextLength: firstCount(model.max_model_len, info.context_length),
    maxRunning: firstCount(info.max_running_requests),
  }),
  readLimits,
  readSettings,
  limitSettings: {
    running: "--max-running-requests",
    kv: "--mem-fraction-static or --max-total-tokens",
    prefill: "--chunked-prefill-size",
  },
  flushCache: { path: "/flush_cache?timeout=30" },
  pinToRank: (rank) => ({ fields: { routed_dp_rank: rank } }),
  tokenizeFields: (text) => ({ prompt: text, add_special_tokens: false }),

  launch: {
    program: ["sglang", "serve"],
    modelArgs: (model) => ["--model-path", model],
    modelFlags: ["--model-path", "--model", "--config"],
    limitFlags: {
      kvTokens: ["--max-total-tokens"],
      maxRunning: ["--max-running-requests"],
      contextLength: ["--context-length"],
      noPrefixCache: ["--disable-radix-cache"],
    },
    reportingFlags: "--enable-cache-report --enable-metrics",
    exampleModel: "Qwen/Qwen3-8B",
  },

  installation: {
    usedBy: "capture-experiments and tune-serving",
    install: "run `pip install sglang`, and put it on the PATH",
    check: { kind: "python-script", modules: ["sglang.srt.server_args"], versionArgs: ["version"] },
    pythonPackages: { sglang: ["sglang"], sglang_kernel: ["sglang-kernel", "sgl-kernel"] },
  },

  cacheTiers: sglangCacheTiers,
  logprobs: sglangLogprobs,
  log: sglangLog,
  metrics: sglangMetrics,
  tuning: sglangTuning,
});

/** Each data-parallel rank repeats all the settings beside its own state. The first rank's own state is kept. */
function trimInfo(info: JsonObject): JsonObject {
  const [firstRank] = objectsIn(info.internal_states);
  if (!firstRank) return info;
  const ownState = Object.entries(firstRank).filter(([name]) => !(name in info));
  return { ...info, internal_states: [Object.fromEntries(ownState)] };
}

async function readSettings(get: GetText): Promise<ServerSettings> {
  const info = parseObject(await firstText(get, INFO_PATHS));
  return {
    weights: nonEmptyText(info.model_path),
    dtype: nonEmptyText(info.dtype),
    quantization: textOrNone(info.quantization),
    kvDtype: nonEmptyText(info.kv_cache_dtype),
    tensorParallelSize: firstCount(info.tp_size),
    pipelineParallelSize: firstCount(info.pp_size),
    expertParallelSize: firstCount(info.ep_size),
    prefillTokens: firstCount(info.chunked_prefill_size),
    prefixCache: "disable_radix_cache" in info ? !info.disable_radix_cache : undefined,
    speculation: textOrNone(info.speculative_algorithm),
  };
}

async function readLimits(get: GetText): Promise<ServerLimits> {
  const info = parseObject(await firstText(get, INFO_PATHS));
  const replicas = Number(info.dp_size) || undefined;
  // From SGLang 1.0 on, attention DP has a size of its own, and leaves `dp_size` at 1.
  const dpSize = replicas && replicas * (Number(info.attn_dp_size) || 1);

  // SGLang states both limits for one rank.
  const ranks = dpSize ?? 1;
  const kvTokensPerRank = Number(info.max_total_num_tokens);
  // `max_running_requests` is only what was asked for: null by default, and too high where a state cache cuts it.
  const [rankState] = objectsIn(info.internal_states);
  const runningPerRank = Number(rankState?.effective_max_running_requests_per_dp);

  // Before 1.0, the `dp_size` ranks of attention DP are the tensor-parallel ones, and take no more GPUs.
  const ranksShareGpus = info.enable_dp_attention && info.attn_dp_size === undefined;
  const gpusPerReplica = Number(info.tp_size) * (Number(info.pp_size) || 1);
  const numGpus = ranksShareGpus ? gpusPerReplica : gpusPerReplica * (replicas ?? 1);

  const settings = pick(info, SPEED_SETTINGS);
  // It is added only where it matters, so that the ids of other servers' stored points stay as they are.
  if (Number(info.attn_dp_size) > 1) settings.attn_dp_size = info.attn_dp_size;
  return {
    maxKvTokens: kvTokensPerRank * ranks || undefined,
    maxRunning: runningPerRank * ranks || undefined,
    dpSize,
    numGpus: numGpus || undefined,
    settings,
    hardware: hardwareOf(settings),
  };
}

function hardwareOf(settings: JsonObject): ServerLimits["hardware"] {
  const sizes = ["tp", "pp", "ep"]
    .filter((kind) => settings[`${kind}_size`] !== undefined)
    .map((kind) => `${kind}=${settings[`${kind}_size`]}`);
  return {
    // SGLang states null when it takes the checkpoint's own format.
    weights: "quantization" in settings ? String(settings.quantization ?? "the checkpoint's") : undefined,
    kvDtype: nonEmptyText(settings.kv_cache_dtype),
    parallelism: sizes.join(" ") || undefined,
  };
}
