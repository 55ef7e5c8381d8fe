import type { EngineLog } from "../log.js";

export const sglangLog: EngineLog = {
  lines: {
    "kv-pool-exhausted": [/\b(Prefill|Decode) out of memory/],
    "host-oom": [/not enough host memory/],
    "gpu-busy": [/memory capacity is unbalanced/],
    "gpu-oom": [/Not enough memory\. Please try to increase --mem-fraction-static/],
    "needs-remote-code": [/consider setting `trust_remote_code=True`/],
    "crash-cause-unknown": [
      /Received sigquit from a child process|SIGQUIT received/,
      /scheduler is dead|Capture cuda graph failed/,
      /\b(Scheduler|DetokenizerManager|DataParallelController) hit an exception/,
    ],
    "kv-pool-shrunk": [/max_total_tokens=\d+ is larger than the profiled value/],
    harmless: [/KV cache pool is full/],
    ready: [/fired up and ready to roll/],
    progress: [
      /Load weight (begin|end)|Capture .{0,40}graph (begin|end)/,
      /Memory pool end|KV Cache is allocated|max_total_num_tokens=\d/,
      /Loading \w+ checkpoint shards/,
    ],
  },
  settingsEchoes: [/server_args=/],
  requestEchoes: [/\b(Receive|Finish): obj=/],
  loggedSettings: ["max_running_requests", "context_len"],
};
