import { defineEngine } from "../engine.js";
import { firstCount, nonEmptyText, objectOrEmpty } from "../replies.js";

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
  },

  installation: {
    usedBy: "capture-experiments and tune-experts",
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

  log: {
    lines: {
      "host-oom": [
        /ggml_aligned_malloc: insufficient memory|cpu_buffer_type_alloc_buffer: failed/,
        /(unable|failed) to allocate (CPU\w*|\w+_Host) buffer/,
      ],
      "gpu-oom-unless-retried": [
        /(cuda|hip)Malloc failed: out of memory|ggml_vulkan: Device memory allocation .{0,40}failed/,
        /failed to allocate compute buffers|failed to allocate [a-z]+\d+ buffer/,
      ],
      "gpu-oom": [
        /unable to allocate \w+ buffer|failed to allocate (compute \w+ buffers|buffer for kv cache)/,
      ],
      "port-in-use": [/couldn't bind HTTP server socket/],
      "bad-flag": [
        /^error: (invalid|unknown) (argument|parameter)/,
        /^error while handling (argument|environment variable)/,
      ],
      "bad-model": [
        /failed to open GGUF file|invalid magic characters|unknown model architecture|model is corrupted/,
      ],
      "crash-cause-unknown": [/exiting due to model loading error|GGML_ASSERT\(.{0,400}\) failed/],
      "fit-skipped": [/failed to fit params to free device memory/],
      harmless: [
        /retrying without pipeline parallelism/,
        /failed to allocate .{0,40}pinned memory|cannot (fulfill|meet) .{0,40}reduce device memory/,
      ],
      "listening-not-ready": [/HTTP server is listening/],
      ready: [/server is listening on http/],
      progress: [/: loading model( '|$)|: model loaded$|warming up the model/],
    },
    retries: [/retrying without pipeline parallelism/],
    errorMarks: [/\.\d{3} E |\nerror(?:: | while )/],
  },
});
