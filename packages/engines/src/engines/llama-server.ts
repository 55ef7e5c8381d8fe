import { defineEngine } from "../engine.js";
import { firstCount, firstText, nonEmptyText, objectOrEmpty, parseObject } from "../replies.js";
import { llamaServerLog } from "./llama-server-log.js";
import { llamaServerMetrics } from "./llama-server-metrics.js";
import { llamaServerCacheTiers, llamaServerLogprobs } from "./llama-server-replies.js";
import { llamaServerTuning } from "./llama-server-tuning.js";

/** The server of llama.cpp. */
export const llamaServer = defineEngine({
  name: "llama-server",
  owner: "llamacpp",
  defaultPort: 8080,
  ownRoute: "llama",
  backends: { "llama-server": "llama" },
  infoPaths: ["/props"],
  describe: (info, model) => ({
    version: nonEmptyText(info.version ?? info.build_info),
    contextLength: firstCount(objectOrEmpty(info.default_generation_settings).n_ctx, model.max_model_len),
    maxRunning: firstCount(info.total_slots),
    parameters: firstCount(objectOrEmpty(model.meta).n_params),
  }),
  async readLimits(_get, { contextLength, maxRunning: slots = 1 }) {
    if (slots <= 1) return { maxKvTokens: contextLength };
    return {
      maxKvTokens: contextLength,
      capacityGuess: `llama-server does not say whether its ${slots} slots share their ${contextLength} tokens, so that is taken as the whole capacity; give the capacity if each slot has its own`,
    };
  },
  async readSettings(get) {
    const props = parseObject(await firstText(get, ["/props"]));
    return { weights: nonEmptyText(props.model_path) };
  },
  limitSettings: { running: "--parallel", kv: "--ctx-size", prefill: "--batch-size" },
  noCacheFields: { cache_prompt: false },
  tokenizeFields: (text) => ({ content: text, add_special: false }),

  launch: {
    program: ["llama-server"],
    modelArgs: (model) => ["--model", model],
    modelFlags: ["--model", "-m", "--hf-repo", "-hf", "--model-url", "--models-dir"],
    limitFlags: {
      maxRunning: ["--parallel", "-np"],
      contextLength: ["--ctx-size", "-c"],
      noPrefixCache: ["--no-cache-prompt"],
    },
    apiKeyVariable: "LLAMA_API_KEY",
    reportingFlags: "--ctx-size 8192 --parallel 2 --metrics",
    exampleModel: "model.gguf",
    ownModelName: /\.gguf$/i,
  },

  installation: {
    usedBy: "capture-experiments, tune-serving and tune-experts",
    install:
      "install llama.cpp, as with `micromamba install -c conda-forge llama.cpp`, and put it on the PATH",
    repair: "install a build of llama.cpp for this CPU and GPU",
    check: {
      kind: "binary",
      versionArgs: ["--version"],
      versionLine: /^version/,
      deviceArgs: ["--list-devices"],
      deviceLine: /^\w+: (.+) \([1-9]\d* MiB/,
    },
  },

  cacheTiers: llamaServerCacheTiers,
  logprobs: llamaServerLogprobs,
  log: llamaServerLog,
  metrics: llamaServerMetrics,
  tuning: llamaServerTuning,
});
