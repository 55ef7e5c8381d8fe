import type { EngineLog } from "../log.js";

export const sglangLog: EngineLog = {
  lines: {
    "kv-pool-exhausted": [/\b(Prefill|Decode) out of memory/],
    "host-oom": [/not enough host memory(?! for request)/],
    "gpu-busy": [/memory capacity is unbalanced/],
    "gpu-oom": [
      /Not enough memory\. Please try to increase --mem-fraction-static/,
      /Loaded weights leave no GPU memory for the KV cache/,
      // These two mean that no room is left for the state of linear attention.
      /state cache is too small|AssertionError: max_running_request is zero/,
    ],
    "needs-remote-code": [/consider setting `trust_remote_code=True`/],
    "crash-cause-unknown": [
      /Received sigquit from a child process|SIGQUIT received/,
      /scheduler (is dead|died during initialization)|Capture cuda graph failed/,
      /\b(Scheduler|DetokenizerManager|DataParallelController) hit an exception/,
    ],
    "kv-pool-shrunk": [/max_total_tokens=\d+ is larger than the profiled value/],
    harmless: [/KV cache pool is full|not enough host memory for request/],
    ready: [/fired up and ready to roll/],
    progress: [
      /Load weight (begin|end)|Capture .{0,40}graph (begin|end)/,
      /Memory pool end|KV Cache is allocated|max_total_num_tokens=\d/,
      /Loading \w+ checkpoint shards/,
    ],
  },
  settingsEchoes: [/server_args=/],
  requestEchoes: [/\b(Receive|Finish): obj=/],
  stopMarks: [/\] SIGTERM received\. signum=/],
  loggedSettings: ["max_running_requests", "context_len"],
};
