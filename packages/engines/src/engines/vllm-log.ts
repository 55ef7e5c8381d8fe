import type { EngineLog } from "../log.js";

export const vllmLog: EngineLog = {
  lines: {
    "gpu-busy": [/is less than (desired GPU memory utilization|the engine's budget)/],
    "gpu-oom": [
      /No available memory for the cache blocks|larger than the available KV cache memory/,
      /larger than the maximum number of tokens that can be stored in KV cache/,
      /exceeds available Mamba cache blocks/,
    ],
    "needs-remote-code": [
      /consider setting `trust_remote_code=True`/,
      /--trust-remote-code (to enable it|if you trust)/,
    ],
    "bad-model": [/Invalid repository ID or local directory/, /architectures .{0,200} are not supported/],
    "crash-cause-unknown": [
      /\bEngineCore hit an exception/,
      /EngineCore (failed to start|encountered a fatal error)|Engine core initialization failed/,
    ],
    "listening-not-ready": [/Starting vLLM (API )?server/],
    progress: [
      /Loading \w+ checkpoint shards|(Model loading|Loading weights) took/,
      /Available KV cache memory:|[CG]PU KV cache size:|Graph capturing finished/,
    ],
  },
  settingsEchoes: [/non-default args:/],
  stopMarks: [/\[shutdown\] (?:API server: shutdown triggered|EngineCore: trigger received signal)/],
  requestEchoes: [/\bReceived request /],
  // The error level, without the indented lines of a traceback, which change with every release.
  errorMarks: [/ERROR [^\n\]]{0,80}\] (?=\S)/],
};
